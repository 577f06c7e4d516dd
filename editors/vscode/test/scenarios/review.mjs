// Keeping and reverting what Belay changed.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { eventually, scenario } from '../editor.mjs';
import { edit, paused, read, run } from '../model.mjs';
import { changes, files, inEditor, onDisk, says, vs } from '../window.mjs';

const LONG = 'one\n2\n3\n4\n5\n6\n7\n8\n9\n10\neleven\n';
files({
  'hunks.txt': LONG,
  'midturn.txt': LONG,
  'mixed.txt': LONG,
  'twice.txt': 'first\n',
  'victim.txt': 'precious\n',
  'before.txt': 'to be moved\n',
  'tidy.json': '{"a":1,\n"b":2}\n',
});
const lenses = () => vs.page.locator('.codelens-decoration:visible', { hasText: 'Revert' });
const marked = (count) => eventually(async () => assert.equal(await lenses().count(), count));

/** Presses a button on a row of the list of changes, and waits for the row to go. */
async function settle(name, verb) {
  const row = changes().getByRole('treeitem', { name });
  await row.hover();
  await row.getByRole('button', { name: verb }).click();
  await row.waitFor({ state: 'detached' });
}

/** Settles the two hunks of a copy of LONG by the buttons above them. */
async function revertFirstAndKeepSecond(name) {
  await marked(2);
  const [a, b] = await eventually(() => Promise.all([0, 1].map(async (i) => (await lenses().nth(i).boundingBox()).y)));
  await lenses()
    .nth(a < b ? 0 : 1)
    .getByText('Revert')
    .click();
  await onDisk(name, LONG.replace('eleven', 'ELEVEN'));
  await marked(1);
  await lenses().getByText('Keep').click();
  await marked(0);
  await inEditor(name, LONG.replace('eleven', 'ELEVEN'));
}

scenario('one hunk is reverted, and the other kept', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('hunks.txt');
  vs.model.will(
    read('hunks.txt'),
    edit('hunks.txt', 'one', 'ONE'),
    edit('hunks.txt', 'eleven', 'ELEVEN'),
    'Two edits.',
  );
  await vs.send('Shout');
  await vs.finished('Two edits.');
  await revertFirstAndKeepSecond('hunks.txt');
});

scenario('hunks are reverted and kept during a turn', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('midturn.txt');
  const last = paused({ text: 'Still at work.' });
  vs.model.will(read('midturn.txt'), edit('midturn.txt', 'one', 'ONE'), edit('midturn.txt', 'eleven', 'ELEVEN'), last);
  await vs.send('Shout');
  await vs.log.getByText(last.text).waitFor();
  await revertFirstAndKeepSecond('midturn.txt');
  assert.ok(await vs.chat.getByRole('button', { name: 'Stop', exact: true }).isVisible());
  last.go();
  await vs.idle();
  assert.equal(vs.read('midturn.txt'), LONG.replace('eleven', 'ELEVEN'));
});

scenario("a command's changes are listed, undone and redone", async () => {
  await vs.fresh('auto');
  await vs.open('victim.txt');
  vs.model.will(run('echo spoilt > victim.txt; echo litter > litter.txt'), 'Ran it.');
  await vs.send('Spoil victim.txt');
  await vs.finished('Ran it.');
  await inEditor('victim.txt', 'spoilt\n');
  await vs.page.getByRole('treeitem', { name: /litter\.txt/ }).waitFor();
  await settle(/Spoil victim/, 'Revert');
  await onDisk('victim.txt', 'precious\n');
  await onDisk('litter.txt', undefined);
  await inEditor('victim.txt', 'precious\n');
  await vs.idle();
  await vs.command('Belay: Redo');
  await onDisk('litter.txt', 'litter\n');
  await inEditor('victim.txt', 'spoilt\n');
  await vs.idle();
});

scenario('reverting a turn leaves the hunk and the file that were kept, and Redo outlasts the list', async () => {
  await vs.fresh('auto');
  await vs.keepAll();
  await vs.open('mixed.txt');
  vs.model.will(
    run('sed -i "s/one/ONE/; s/eleven/ELEVEN/" mixed.txt; echo 1 > wanted.txt; echo 2 > spurned.txt'),
    'Made three.',
  );
  await vs.send('Make three');
  await vs.finished('Made three.');
  await marked(2);
  await settle('wanted.txt', 'Keep');
  await vs.open('mixed.txt');
  await vs.press('Control+Home', 'Control+Alt+y');
  await vs.reviewing(1, 2);
  await settle(/Make three/, 'Revert');
  const onDiskNow = () => ['mixed.txt', 'wanted.txt', 'spurned.txt'].map((name) => vs.read(name));
  await eventually(() => assert.deepEqual(onDiskNow(), [LONG.replace('one', 'ONE'), '1\n', undefined]));
  await vs.page.locator('.welcome-view').getByText('Redo').click();
  await onDisk('spurned.txt', '2\n');
  await settle(/Make three/, 'Keep');
  assert.deepEqual(onDiskNow(), [LONG.toUpperCase(), '1\n', '2\n']);
});

scenario('two turns on one line make one hunk, which outlasts its session and goes with Ctrl+Z', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('twice.txt');
  vs.model.will(
    read('twice.txt'),
    edit('twice.txt', 'first', 'second'),
    'Once.',
    edit('twice.txt', 'second', 'third'),
    'Twice.',
  );
  await vs.send('Change it');
  await vs.finished('Once.');
  await vs.send('Change it again');
  await vs.finished('Twice.');
  await vs.fresh('default');
  await changes()
    .getByRole('treeitem', { name: /Turn 2.*Change it/ })
    .waitFor();
  await marked(1);
  assert.equal(await lenses().getByText('Keep').count(), 1);
  await eventually(async () => assert.deepEqual(await vs.removedLines('twice.txt'), ['first']));
  await vs.open('twice.txt');
  await vs.press('Control+z', 'Control+z');
  await inEditor('twice.txt', 'first\n');
  await marked(0);
  await vs.press('Control+s');
  await onDisk('twice.txt', 'first\n');
});

scenario('a moved file is one row, which reverts whole, and a deleted one is reverted by key', async () => {
  await vs.fresh('auto');
  await vs.keepAll();
  vs.write('doomed.txt', 'gone for a while\n');
  vs.model.will(run('mv before.txt after.txt; rm doomed.txt'), 'Moved it.');
  await vs.send('Move it');
  await vs.finished('Moved it.');
  await says(changes(), /^Turn 1\s*Move it\s*after\.txt\s*moved from before\.txt\s*doomed\.txt\s*deleted\s*$/);
  await settle('after.txt', 'Revert');
  assert.deepEqual([vs.read('before.txt'), vs.read('after.txt')], ['to be moved\n', undefined]);
  await vs.press('Control+Alt+n');
  await says(vs.page.locator('.monaco-diff-editor'), /gone.for.a.while/);
  await vs.reviewing(1, 1);
  await vs.press('Control+Alt+u');
  await onDisk('doomed.txt', 'gone for a while\n');
  await vs.idle();
});

scenario("a revert asks before it takes the user's typing, and a rewind sees through a formatter", async () => {
  await vs.fresh('acceptEdits');
  await vs.open('tidy.json');
  vs.model.will(read('tidy.json'), edit('tidy.json', '"b":2', '"b":3,"c":4'), 'Added one.');
  await vs.send('Add one');
  await vs.finished('Added one.');
  await marked(1);
  await vs.open('tidy.json');
  await vs.press('Control+Home', 'ArrowDown', 'End', 'ArrowLeft', '5', 'Control+Alt+u');
  await says(vs.chat.locator('.ask'), /Revert anyway[^]*"c":45/);
  await vs.click('Cancel');
  await vs.idle();
  await inEditor('tidy.json', '{"a":1,\n"b":3,"c":45}\n');

  await vs.open('tidy.json');
  await vs.press('Backspace');
  await eventually(async () => {
    await vs.press('Control+s'); // The formatter may still be starting.
    assert.match(vs.read('tidy.json'), /^ +"c": 4$/m);
  });
  await vs.rewind('Add one');
  await eventually(() => assert.deepEqual(JSON.parse(vs.read('tidy.json')), { a: 1, b: 2 }));
  await vs.log.getByText('Added one.').waitFor({ state: 'detached' });
  await vs.idle();
});

scenario('commands keep a file, revert a file, and revert all the rest', async () => {
  await vs.fresh('auto');
  await vs.keepAll();
  const names = ['w', 'x', 'y', 'z'].map((letter) => `${letter}-made.txt`);
  vs.model.will(run(`echo made | tee ${names.join(' ')}`), 'Made four.');
  await vs.send('Make four');
  await vs.finished('Made four.');
  await vs.chat.getByText('4 files to review').waitFor();
  await vs.click('Review');
  await vs.reviewing(1, 4);
  await vs.command('Belay: Keep This File');
  await vs.reviewing(1, 3);
  await vs.command('Belay: Revert This File');
  await vs.reviewing(1, 2);
  await vs.command('Belay: Revert All…');
  await vs.page.getByRole('dialog').getByRole('button', { name: 'Revert' }).click();
  await eventually(() =>
    assert.deepEqual(
      names.map((name) => vs.read(name)),
      ['made\n', undefined, undefined, undefined],
    ),
  );
  await vs.idle();
});

scenario('a file that the user deletes leaves the list of changes', async () => {
  await vs.fresh('auto');
  vs.write('old.txt', 'old\n');
  vs.model.will(run('mkdir made; echo 1 > made/new.txt; echo 2 >> old.txt; echo 3 > stays.txt'), 'Made them.');
  await vs.send('Make them');
  await vs.finished('Made them.');
  const row = (name) => changes().getByText(name);
  for (const [name, path] of [
    ['new.txt', 'made'],
    ['old.txt', 'old.txt'],
  ]) {
    await row(name).waitFor();
    fs.rmSync(`${vs.project}/${path}`, { recursive: true });
    await row(name).waitFor({ state: 'detached' });
  }
  await row('stays.txt').waitFor();
});
