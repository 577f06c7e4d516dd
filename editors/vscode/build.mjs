import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licenses } from './licenses.mjs';

const common = { bundle: true, minify: true, logLevel: 'warning', legalComments: 'linked', metafile: true };
const bundles = await Promise.all([
  build({
    ...common,
    entryPoints: ['src/extension.ts'],
    outfile: 'dist/extension.js',
    platform: 'node',
    external: ['vscode'],
  }),
  build({ ...common, entryPoints: ['webview/main.ts', 'webview/chat.css'], outdir: 'dist', platform: 'browser' }),
]);
writeFileSync('dist/LICENSE-npm', licenses(bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
