// Tasks, from the prompt to the merge.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { call, edit, paused, read } from '../model.mjs';
import { files, inEditor, onDisk, says, vs } from '../window.mjs';

const FILE = 'errand.txt';
const SAVED = files({ [FILE]: 'one\n\ntwo\n\nthree\n' })[FILE];
const DISPUTED = 'disputed.txt';
files({ [DISPUTED]: 'grey\n' });
const row = (name) => vs.page.getByRole('tree', { name: 'Tasks' }).getByRole('treeitem', { name });

/** Acts on the latest task, by keys. */
async function act(label) {
  await vs.press('Control+Alt+j');
  await vs.enter('Start a task…', '');
  await vs.enter(/Task \w+: /, label);
}

scenario('a task has unsaved text, outlasts the window, asks, and is merged with later typing and undone', async () => {
  await vs.fresh('default');
  await vs.keepAll();
  await vs.open(FILE);
  await vs.page.keyboard.type('unsaved ');
  await vs.press('Shift+Home');
  const reading = paused(read(FILE));
  vs.model.will(
    reading,
    call('ask_question', { question: 'How loud?', options: ['Loud', 'Quiet'] }),
    edit(FILE, 'unsaved one', 'unsaved ONE'),
    'Made it [loud](command:belay.revertAll).',
  );
  await vs.press('Control+Alt+j');
  await vs.enter('Start a task…', '');
  await vs.enter('What should it do?', 'Shout $(bug)');
  await vs.enter('A command that must pass', `grep ONE ${FILE}`);
  await row('Shout $(bug), running').waitFor();
  assert.equal(vs.read(FILE), SAVED);
  await vs.press('Control+s'); // A reload may come before VS Code has backed the text up.
  await onDisk(FILE, `unsaved ${SAVED}`);

  await vs.reload();
  await row('running').waitFor();
  reading.go();
  await row('waiting').waitFor();
  await vs.click('Loud');
  await row('passed · 1 file').waitFor();
  assert.match(vs.model.heard(), /errand\.txt, lines 1 to 1[^]*Loud/);
  await says(vs.page.locator('.notification-toast', { hasText: 'Shout' }), /passed.*\[loud\] \(command:/);
  await row('passed').click();
  await says(vs.page.locator('.monaco-editor[data-uri^="belay-task:"]'), /The\scheck\spassed/);

  await vs.open(FILE);
  await vs.press('Control+End');
  await vs.page.keyboard.type('later');
  await act('Apply');
  await vs.reviewing(1, 1);
  await inEditor(FILE, 'unsaved ONE\n\ntwo\n\nthree\nlater');
  await row('applied').waitFor();
  await vs.command('Belay: Undo the Last Turn');
  await inEditor(FILE, 'unsaved one\n\ntwo\n\nthree\nlater');
  await vs.press('Control+s');
});

scenario("a review's finding is a diagnostic with a fix, and an applied task is discarded unasked", async () => {
  vs.model.will(`${FILE}:3: two is too quiet`, 'Left it.');
  await act('review');
  await vs.finished('too quiet');
  await vs.open(FILE);
  await vs.page.locator(`.monaco-editor[data-uri$="/${FILE}"] .squiggly-warning`).waitFor();
  await vs.press('Control+Home', 'ArrowDown', 'ArrowDown');
  await eventually(async () => {
    await vs.press('Control+.');
    await vs.page.locator('.action-widget .focused', { hasText: 'Fix with Belay' }).waitFor({ timeout: 5000 });
  });
  await vs.press('Enter');
  await vs.finished('Left it.');
  assert.match(vs.model.requests.at(-1).messages.at(-1).content, /two is too quiet/);

  await act('Discard');
  await eventually(async () => assert.equal(await row('Shout').count(), 0));
  await vs.command('Notifications: Clear All Notifications');
});

scenario('a task that conflicts is not applied, and can be handed back', async () => {
  vs.model.will(read(DISPUTED), edit(DISPUTED, 'grey', 'blue'), 'Painted.');
  await vs.press('Control+Alt+j');
  await vs.enter('Start a task…', '');
  await vs.enter('What should it do?', 'Paint');
  await vs.enter('A command that must pass', '');
  await row(/Paint.*1 file/).waitFor();
  vs.write(DISPUTED, 'red\n');

  await act('Apply');
  const offer = vs.page.locator('.notification-toast', { hasText: 'nothing was applied' });
  await says(offer, /the same places in disputed\.txt/);
  assert.equal(vs.read(DISPUTED), 'red\n');
  const reading = paused(read(DISPUTED));
  vs.model.will(reading, call('write_file', { path: DISPUTED, content: 'purple\n' }), 'Mixed them.');
  await offer.getByRole('button', { name: 'Hand Back to the Task' }).click();
  await row('Paint, running').waitFor();
  reading.go();
  await row('Paint, done').waitFor();
  assert.match(vs.model.heard(), /conflict/);

  await act('Apply');
  await onDisk(DISPUTED, 'purple\n');
  await row('applied').waitFor();
  await vs.keepAll();
  await act('Discard');
  await vs.page.getByRole('dialog').getByRole('button', { name: 'Discard' }).click(); // Its first version was set aside.
  await eventually(async () => assert.equal(await row('Paint').count(), 0));
  await vs.command('Notifications: Clear All Notifications');
});
