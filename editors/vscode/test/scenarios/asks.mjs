// Asks, and the signs that Belay waits or is done.
import assert from 'node:assert/strict';
import { scenario } from '../editor.mjs';
import { call, edit, forever, read, run, together } from '../model.mjs';
import { changes, files, onDisk, says, vs } from '../window.mjs';

files({ 'asked.txt': 'first\nsecond\n', 'quiet.txt': 'quiet\n' });

scenario('the keyboard alone opens the chat, writes, recalls, answers an ask and stops', async () => {
  await vs.fresh('default');
  await vs.open('quiet.txt');
  await vs.press('Control+Alt+l');
  await vs.chat.locator('textarea:focus').waitFor();
  vs.model.will(run('echo keys'), { text: 'On and on', until: forever });
  await vs.press('a', 'x', 'Backspace', 'Shift+Enter', 'b', 'Enter');
  await vs.asked('Deny');
  assert.match(vs.model.heard(), /a\nb/);
  await vs.press('n', 'o', 'p', 'e', 'Enter');
  await vs.log.getByText('On and on').waitFor();
  assert.match(vs.model.heard(), /nope/);
  await vs.press('Escape');
  await vs.finished('Stopped.');
  await vs.press('ArrowUp');
  assert.equal(await vs.input.inputValue(), 'nope');
});

scenario('a denied command does not run, and an allowed one does', async () => {
  await vs.fresh('default');
  vs.model.will(run('echo no > denied.txt'), run('echo yes > allowed.txt'), 'Both answered.');
  await vs.send('Run them');
  await says(vs.chat.locator('.ask'), /echo no > denied\.txt/);
  await vs.asked('Deny');
  await vs.send('not that one');
  await says(vs.chat.locator('.ask'), /echo yes > allowed\.txt/);
  await vs.click('Allow');
  await vs.finished('Both answered.');
  assert.equal(vs.read('denied.txt'), undefined);
  assert.equal(vs.read('allowed.txt'), 'yes\n');
  assert.match(vs.model.heard(), /not that one/);
});

scenario("an ask's buttons stay in view, a note does not hide it, and the message box answers it", async () => {
  await vs.fresh('default');
  const long = `${'echo filler\n'.repeat(80)}echo yes > long.txt`;
  vs.model.will(
    together(read('quiet.txt'), call('append_memory', { scope: 'project', content: 'Waits its turn' })),
    'Noted that.',
    run(long),
    call('ask_question', { question: 'Which colour?' }),
    'All answered.',
  );
  await vs.send('Remember');
  await vs.asked('Discard');
  await vs.send('Now run it');
  await vs.asked('Allow');
  const isInView = (button) => {
    const { x, y, width, height } = button.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2) === button;
  };
  await vs.chat.getByRole('button', { name: 'More below' }).waitFor();
  assert.ok(await vs.chat.getByRole('button', { name: 'Deny', exact: true }).evaluate(isInView));
  await vs.send('Yes');
  await vs.asked('Skip');
  await vs.send('no');
  await vs.finished('All answered.');
  assert.equal(vs.read('long.txt'), 'yes\n');
  assert.match(vs.model.heard(), /The user answered: no/);
  await vs.click('Discard');
  await vs.chat.locator('.ask').waitFor({ state: 'detached' });
});

scenario('a plan waits for approval', async () => {
  await vs.fresh('auto');
  vs.write('.belay/config.toml', 'approve-plan = true\n');
  vs.model.will({ text: 'I will make a file.', ...run('echo planned > planned.txt') }, 'As planned.');
  await vs.send('Plan it');
  await says(vs.chat.locator('.ask'), /Approve the plan\s+I will make a file/);
  assert.equal(vs.read('planned.txt'), undefined);
  await vs.click('Approve');
  await vs.finished('As planned.');
  assert.equal(vs.read('planned.txt'), 'planned\n');
  vs.write('.belay/config.toml', '');
});

scenario('one key approves a plan that was made in plan mode, and starts the work', async () => {
  await vs.fresh('plan');
  vs.model.will('First this, then that.', call('write_file', { path: 'approved.txt', content: 'done\n' }), 'Built it.');
  await vs.send('Plan it');
  await vs.chat.getByRole('button', { name: 'Approve the plan' }).waitFor();
  await vs.press('Control+Enter');
  await vs.finished('Built it.');
  await says(vs.status, /Belay · (acceptEdits|auto)/);
  assert.equal(vs.read('approved.txt'), 'done\n');
});

scenario('a proposed change opens in the diff editor, which closes with the ask', async () => {
  await vs.fresh('default');
  vs.model.will(read('asked.txt'), edit('asked.txt', 'second', 'proposed'), 'Changed it.');
  await vs.send('Change it');
  await vs.click('Open diff');
  await says(vs.page.locator('.monaco-diff-editor .editor.modified'), /proposed/);
  assert.equal(vs.read('asked.txt'), 'first\nsecond\n');
  await vs.click('Allow');
  await vs.finished('Changed it.');
  await vs.page.locator('.tab', { hasText: '(proposed)' }).waitFor({ state: 'detached' });
  await onDisk('asked.txt', 'first\nproposed\n');
  await changes().getByText('asked.txt').click();
  await vs.page.locator('.tab.active', { hasText: '(turn 1)' }).waitFor();
  await says(vs.page.locator('.monaco-diff-editor'), /second/);
});

scenario('Stop ends a running command, and withdraws an ask', async () => {
  await vs.fresh('default');
  vs.model.will(run('echo begun; sleep 600'));
  await vs.send('Wait');
  await vs.click('Allow');
  await says(vs.chat.locator('.live'), /begun/);
  await vs.click('Stop');
  await vs.finished('Stopped.');

  vs.model.will(run('echo late > late.txt'));
  await vs.send('Again');
  await vs.chat.locator('.ask').waitFor();
  await vs.click('Stop');
  await vs.chat.locator('.ask').waitFor({ state: 'detached' });
  await vs.idle();
  assert.equal(vs.read('late.txt'), undefined);
});

scenario('a message steers the turn, and a notification leads to a question in the hidden view', async () => {
  await vs.fresh('default');
  let go;
  const until = new Promise((resolve) => (go = resolve));
  vs.model.will(
    { text: 'Hmm.', until, ...call('ask_question', { question: 'Which?', options: ['Red', 'Blue'] }) },
    'Blue it is.',
  );
  await vs.send('Paint it');
  await vs.chat.getByText('Hmm.').waitFor();
  await vs.send('Use gloss');
  await vs.chat.locator('.item.user', { hasText: 'Use gloss' }).waitFor();
  await vs.page.getByRole('tab', { name: /^Search/ }).click();
  await vs.page.locator('.search-view').waitFor();
  go();
  await vs.page
    .locator('.notification-toast', { hasText: 'waiting for your answer' })
    .getByRole('button', { name: 'Show' })
    .click();
  await vs.click('Blue');
  await vs.finished('Blue it is.');
  assert.match(vs.model.heard(), /The user answered: Blue/);
  assert.match(vs.model.heard(), /Use gloss/);
});

scenario(
  'with the chat hidden, the reply to Ctrl+Alt+K comes as a notification, and the status bar says so',
  async () => {
    await vs.fresh('default');
    await vs.open('quiet.txt');
    await vs.press('Control+b');
    await vs.page.locator('.part.sidebar').waitFor({ state: 'hidden' });
    vs.model.will('It needs no change: [see](command:workbench.action.openSettings)');
    await vs.press('Control+Alt+k');
    await vs.enter('Edit with Belay', 'Is it right?');
    const toast = vs.page.locator('.notification-toast', { hasText: 'It needs no change' });
    await says(toast, /\[see\] \(command:/);
    await says(vs.status, /Belay is done/);
    await toast.getByRole('button', { name: 'Show' }).click();
    await vs.finished('It needs no change');
    await says(vs.status, /^\s*Belay · default/);
  },
);

scenario('a note that the model corrects is kept once, and the notes are edited as a file', async () => {
  await vs.fresh('default');
  const note = (content, replaces) => call('append_memory', { scope: 'project', content, replaces });
  vs.model.will(read('quiet.txt'), note('Tbas here'), note('Tabs here', 'Tbas here'), 'Noted it.');
  await vs.send('Remember');
  await says(vs.chat.locator('.ask'), /Tabs here/);
  await vs.click('Keep');
  await vs.finished('Noted it.');
  await vs.command('Belay: Notes…');
  await vs.pick('Edit the notes');
  await vs.page.locator('.view-line', { hasText: /Tabs.here/ }).click({ position: { x: 2, y: 5 } });
  await vs.press('Home', 'ArrowRight', 'ArrowRight');
  await vs.page.keyboard.type('No ');
  await vs.page.locator('.tab.dirty', { hasText: 'Notes.md' }).waitFor();
  await vs.press('Control+s');
  await vs.page.locator('.tab.dirty', { hasText: 'Notes.md' }).waitFor({ state: 'detached' });
  await vs.send('/memory');
  await vs.finished('No Tabs here');
  assert.match(await vs.chat.locator('.item.output').last().innerText(), /^\w+ +project +No Tabs here\s*$/);
});
