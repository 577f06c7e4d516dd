// Edits in the editor's documents, and how they are saved.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { call, edit, read, run } from '../model.mjs';
import { changes, files, inEditor, onDisk, says, vs } from '../window.mjs';

const UGLY = '{"a":1,\n      "b":2}\n';
const FILES = files({
  'unsaved.txt': 'alpha\nbeta\n',
  'autosaved.txt': 'saved\n',
  'front.txt': 'in front\n',
  'broken.json': '{"a": 1 "b": 2}\n',
  'hidden.json': UGLY,
  'behind.json': `\ufeff${UGLY.replaceAll('\n', '\r\n')}`,
  'compared.json': UGLY,
  'unwatched.json': UGLY,
});

scenario('a selection in an unsaved file is edited in place, and Ctrl+Z undoes that', async () => {
  await vs.fresh('default');
  await vs.open('unsaved.txt');
  await vs.press('Control+End');
  await vs.page.keyboard.type('typed');
  await vs.press('Shift+Home');
  await vs.chat.locator('.attached', { hasText: 'unsaved.txt:3' }).waitFor();
  vs.model.will(edit('unsaved.txt', 'typed', 'TYPED'), 'Shouted.');
  await vs.press('Control+Alt+k');
  await vs.enter('Edit with Belay', 'Shout');
  await vs.finished('Shouted.');
  await inEditor('unsaved.txt', 'alpha\nbeta\nTYPED');
  assert.equal(vs.read('unsaved.txt'), FILES['unsaved.txt']);
  await vs.press('Control+z'); // the focus never left
  await inEditor('unsaved.txt', 'alpha\nbeta\ntyped');
  await vs.press('Control+s');
  await onDisk('unsaved.txt', 'alpha\nbeta\ntyped');
});

scenario('"Fix with Belay" sends the diagnostics, and an edit saves without formatting', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('broken.json');
  await vs.page.locator('.squiggly-error').waitFor();
  vs.model.will(edit('broken.json', '1 "b"', '1,"b"'), 'Fixed it.');
  await vs.press('Control+a');
  await vs.chat.locator('.attached').waitFor();
  const fix = vs.page.locator('.action-widget .monaco-list-row', { hasText: 'Fix with Belay' });
  await eventually(async () => {
    await vs.press('Control+.');
    await fix.waitFor({ timeout: 5000 });
  });
  await says(vs.page.locator('.action-widget').first(), /explain the selection/);
  await fix.click({ force: true }); // VS Code shields the menu until the pointer moves
  await vs.finished('Fixed it.');
  assert.match(vs.model.heard(), /Expected comma/);
  await onDisk('broken.json', '{"a": 1,"b": 2}\n');
});

scenario('files in the background are saved without formatting, and one Ctrl+Z undoes an edit', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('behind.json');
  const names = ['behind.json', 'hidden.json'];
  const changed = (text) => text.replace('1,', '3,"é":0,').replace('2', '4');
  const rewrite = (path) => call('write_file', { path, content: changed(UGLY) });
  let go;
  const until = new Promise((resolve) => (go = resolve));
  vs.model.will({ until, ...read(names[0]) }, read(names[1]), ...names.map(rewrite), 'Edited both.');
  await vs.send('Edit them');
  await vs.open('front.txt');
  go();
  await vs.finished('Edited both.');
  assert.equal(await vs.page.locator('.monaco-editor.focused[data-uri$="/front.txt"]').count(), 1);
  assert.equal(await vs.page.locator('.tab.dirty').count(), 0);
  for (const name of names) {
    assert.equal(vs.read(name), changed(FILES[name]));
    await vs.open(name);
    await inEditor(name, changed(UGLY));
    await vs.press('Control+z');
    await inEditor(name, UGLY);
    await vs.command('File: Save without Formatting');
    await onDisk(name, FILES[name]);
  }
});

scenario('a file that VS Code does not watch is still edited', async () => {
  await vs.fresh('acceptEdits');
  vs.model.will(read('unwatched.json'), edit('unwatched.json', '1,', '33,'), 'Edited it.');
  await vs.send('Edit it');
  await vs.finished('Edited it.');
  assert.equal(vs.read('unwatched.json'), UGLY.replace('1,', '33,'));
  await vs.open('unwatched.json');
  await inEditor('unwatched.json', UGLY.replace('1,', '33,'));
});

scenario('while a diff is the active tab, its file and others are saved without formatting', async () => {
  await vs.fresh('acceptEdits');
  vs.model.will(read('compared.json'), edit('compared.json', '1,', '3,'), 'Edited once.');
  await vs.send('Edit it');
  await vs.finished('Edited once.');
  await changes().getByText('compared.json').click();
  const tab = vs.page.locator('.tab.active:not(.dirty)', { hasText: 'compared.json (turn 1)' });
  await tab.waitFor();
  vs.model.will(edit('compared.json', '3,', '5,'), read('hidden.json'), edit('hidden.json', '2', '6'), 'Edited again.');
  await vs.send('Again');
  await vs.finished('Edited again.');
  assert.equal(vs.read('compared.json'), UGLY.replace('1,', '5,'));
  assert.equal(vs.read('hidden.json'), UGLY.replace('2', '6'));
  await tab.waitFor();
});

scenario('with autosave on, typing is saved for a command without an ask', async () => {
  await vs.fresh('auto');
  // The delay outlasts the test, so the file is saved only because Belay knows that VS Code would save it.
  await vs.useSettings({ 'files.autoSave': 'afterDelay', 'files.autoSaveDelay': 600_000 });
  await vs.open('autosaved.txt');
  await vs.page.keyboard.type('un');
  await inEditor('autosaved.txt', 'unsaved\n');
  vs.model.will(run('cp autosaved.txt copied.txt'), 'Copied it.');
  await vs.send('Copy it');
  await vs.finished('Copied it.');
  assert.equal(vs.read('copied.txt'), 'unsaved\n');
  await vs.useSettings({});
});
