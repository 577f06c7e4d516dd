// What the model learns from the editor's own language servers.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { call, edit, read, run, together } from '../model.mjs';
import { files, vs } from '../window.mjs';

files({
  'ugly.json': '{"a":1,\n      "b":2}\n',
  'geo/tsconfig.json': '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}\n',
  'geo/area.ts':
    '/** The area of a square. */\nexport function area(side: number): number {\n  return side * side;\n}\n',
  'geo/yard.ts': "import { area } from './area';\n\nexport const yard = area(3);\n",
  'geo/plain.txt': 'area\n',
});
const results = () =>
  vs.model.requests
    .at(-1)
    .messages.filter(({ role }) => role === 'tool')
    .map(({ content }) => content);
const navigate = (action, path, line, symbol) => call('navigate', { action, path, line, symbol });

scenario('an error that an edit brings goes back to the model', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('ugly.json');
  // Belay waits only so long for a checker, which a loaded machine may outlast: then the next edit is reported.
  await eventually(async () => {
    const reply = `Tried at ${Date.now()}.`;
    vs.model.will(read('ugly.json'), edit('ugly.json', '1,', '1 '), edit('ugly.json', '1 ', '1,'), reply);
    await vs.send('Break it, and mend it');
    await vs.finished(reply);
    assert.match(vs.model.heard(), /Expected comma/);
  });
});

scenario("the model navigates with VS Code's TypeScript server, and a rename is one edit", async () => {
  await vs.fresh('acceptEdits');
  // On a loaded machine, the server may take longer to start than Belay waits for it.
  await eventually(async () => {
    const reply = `Looked at ${Date.now()}.`;
    vs.model.will(navigate('definition', 'geo/yard.ts', 3, 'area'), reply);
    await vs.send('Where is it?');
    await vs.finished(reply);
    assert.match(results().at(-1), /area\.ts:2/);
  });
  vs.model.will(
    together(
      navigate('references', 'geo/area.ts', 2, 'area'),
      navigate('hover', 'geo/yard.ts', 3, 'area'),
      navigate('symbols', 'geo/yard.ts'),
      navigate('definition', 'geo/plain.txt', 1, 'area'),
      call('navigate', { action: 'symbols', symbol: 'yard' }),
    ),
    call('rename_symbol', { path: 'geo/yard.ts', line: 1, symbol: './area', new_name: './moved' }),
    call('rename_symbol', { path: 'geo/area.ts', line: 2, symbol: 'area', new_name: 'square' }),
    'Renamed it.',
  );
  await vs.send('Rename it');
  await vs.finished('Renamed it.');
  const expected = [
    /yard\.ts:3/,
    /side: number[^]*The area of a square/,
    /yard/,
    /No language server/,
    /yard\.ts:3/,
    /would create, move or delete files/,
  ];
  expected.forEach((pattern, i) => assert.match(results().slice(-7)[i], pattern));
  assert.match(vs.read('geo/area.ts'), /function square\(/);
  assert.match(vs.read('geo/yard.ts'), /import \{ square \}[^]*= square\(3\)/);
  await vs.send('/undo');
  await eventually(() => assert.doesNotMatch(vs.read('geo/area.ts') + vs.read('geo/yard.ts'), /square[( ]/));
  await vs.idle();
});

scenario(
  'TypeScript errors are reported in files with no tab: edited, using the edited one, new, or written by a command',
  async () => {
    await vs.fresh('auto');
    vs.model.will(
      read('geo/area.ts'),
      edit('geo/area.ts', 'side: number', 'side: string'),
      call('write_file', { path: 'geo/fresh.ts', content: 'export const fresh: number = true;' }),
      run('echo "export const made: boolean = 1;" > geo/made.ts'),
      'Broke it all.',
    );
    await vs.send('Break it');
    await vs.finished('Broke it all.');
    const [, edited, created, ran] = results();
    assert.match(edited, /area\.ts:3: The left-hand side of an arithmetic/);
    assert.match(edited, /yard\.ts:3: Argument of type 'number'/);
    assert.match(created, /fresh\.ts:1: Type 'boolean' is not assignable/);
    assert.doesNotMatch(created, /yard\.ts/);
    assert.match(ran, /made\.ts:1: Type 'number' is not assignable/);
    assert.equal(await vs.page.locator('.tab', { hasText: /(area|yard|fresh|made)\.ts/ }).count(), 0);
  },
);
