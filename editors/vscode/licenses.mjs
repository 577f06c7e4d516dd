import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const PACKAGE = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENSE = /^(licen[cs]e|copying)/i;
const NOTICE = /^(notice|third-?party-?notice)/i;

/** Returns the folder in which Node would find the package `name` from the folder `from`. */
function locate(name, from) {
  for (let folder = from; ; folder = dirname(folder)) {
    const found = join(folder, 'node_modules', name);
    if (existsSync(found)) {
      return found;
    }
    if (folder === dirname(folder)) {
      throw new Error(`${from} needs ${name}, which is not installed.`);
    }
  }
}

/**
 * Returns the licences and notices of the packages that hold the files `inputs`, and throws if one has no licence.
 * It adds their dependencies, because a package such as minimatch ships with those already bundled into it.
 */
export function licenses(inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(PACKAGE)?.[0] ?? []));
  const sections = new Set();
  for (const folder of folders) {
    const { name, version, dependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    for (const dependency of Object.keys(dependencies)) {
      folders.add(locate(dependency, folder));
    }
    const files = readdirSync(folder).filter((file) => LICENSE.test(file) || NOTICE.test(file));
    if (!files.some((file) => LICENSE.test(file))) {
      throw new Error(`${name} has no licence file.`);
    }
    for (const file of files) {
      sections.add(`==== ${name} ${version}: ${file} ====\n\n${readFileSync(join(folder, file), 'utf8')}\n`);
    }
  }
  return [...sections].sort().join('');
}
