// What goes with a message.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { eventually, scenario } from '../editor.mjs';
import { files, says, vs } from '../window.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
files({
  'a-pixel.png': Buffer.from(PIXEL, 'base64'),
  'chip.txt': 'chosen line\nother line\n',
  'mentioned.txt': 'the mentioned words\n',
  'crate/inner.txt': 'not this\nthe second line\n',
  'faulty.json': '{\n  "a": 1 "b": 2\n}\n',
});
const lastMessage = () => vs.model.requests[0].messages.at(-1).content;

scenario('commands and files are completed, and the selection goes with a message', async () => {
  await vs.fresh('default');
  await vs.open('chip.txt');
  await vs.press('Shift+End');
  await says(vs.chat.locator('.attached'), /chip\.txt:1\b/);
  for (const [typed, whole] of [
    ['/comp', '/compact'],
    ['@menti', '@mentioned.txt'],
  ]) {
    await vs.input.fill(typed);
    await vs.chat.getByRole('option', { name: whole }).waitFor();
    await vs.input.press('Tab');
    assert.equal(await vs.input.inputValue(), `${whole} `);
  }
  vs.model.will('Seen both.');
  await vs.input.press('Enter');
  await vs.finished('Seen both.');
  assert.match(vs.model.heard(), /the mentioned words/);
  assert.match(vs.model.heard(), /chosen line/);
  assert.doesNotMatch(vs.model.heard(), /other line/);

  // A selection that has been sent is not offered again when its editor comes back.
  await vs.open('mentioned.txt');
  await vs.open('chip.txt');
  vs.model.will('Seen nothing.');
  await vs.send('And now?');
  await vs.finished('Seen nothing.');
  assert.doesNotMatch(vs.model.requests[0].messages.at(-1).content, /chosen line/);
  await vs.command('Belay: Add Selection to Chat');
  await vs.click('Leave chip.txt:1 out');
});

scenario('a folder and a line can be mentioned, a missing file is named, and a path is no command', async () => {
  await vs.fresh('default');
  await vs.input.fill('/health returns 500 in @missing.ts @crat');
  await vs.chat.getByRole('option', { name: '@crate/', exact: true }).click();
  await vs.input.pressSequentially('@inner:2');
  await vs.chat.getByRole('option', { name: '@crate/inner.txt:2' }).waitFor();
  vs.model.will('Seen the crate.');
  await vs.press('Tab', 'Enter');
  await vs.finished('Seen the crate.');
  await says(vs.chat.locator('.item.notice'), /missing\.ts/);
  assert.match(lastMessage(), /\/health returns 500/);
  assert.match(lastMessage(), /^inner\.txt$/m);
  assert.match(lastMessage(), /the second line/);
  assert.doesNotMatch(lastMessage(), /not this/);
});

scenario('images are pasted, attached from the Explorer and mentioned', async () => {
  await vs.fresh('default');
  const images = () =>
    JSON.stringify(vs.model.requests.at(-1).messages.at(-1)).match(/data:image\/png;base64,/g)?.length;
  const chips = vs.chat.locator('.attached');
  await vs.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await vs.page.evaluate(async (base64) => {
    const blob = new Blob([Uint8Array.fromBase64(base64)], { type: 'image/png' });
    await navigator.clipboard.write([new ClipboardItem({ [blob.type]: blob })]);
  }, PIXEL);
  for (const label of ['Image 1', 'Image 2']) {
    await vs.input.press('Control+v');
    await chips.getByText(label).waitFor();
  }
  await vs.click('Leave Image 1 out');
  await vs.page.getByRole('tab', { name: /^Explorer/ }).click();
  await vs.command('Collapse Folders in Explorer');
  await vs.page.locator('.explorer-folders-view [role=tree]').press('Home');
  await vs.page.getByRole('treeitem', { name: 'a-pixel.png' }).click({ button: 'right' });
  await vs.page.getByRole('menuitem', { name: 'Attach to Belay' }).hover();
  await vs.press('Enter');
  await chips.getByText('a-pixel.png').waitFor();
  await vs.send('/title Pictures'); // a command leaves them where they are
  await vs.idle();

  vs.model.will('Two pictures.', 'One more.');
  await vs.send('What are these?');
  await vs.finished('Two pictures.');
  assert.equal(images(), 2);
  assert.deepEqual(await vs.log.locator('.chip').allInnerTexts(), ['Image 2', 'a-pixel.png']);
  await vs.send('And @a-pixel.png?');
  await vs.finished('One more.');
  assert.equal(images(), 1);
});

scenario('a message says where the user is, until they turn that off', async () => {
  await vs.fresh('default');
  await vs.open('faulty.json');
  await vs.press('ArrowDown');
  const where = vs.chat.getByRole('switch');
  await says(where, /^faulty\.json:2 · \d+ open · 1 error$/);
  vs.model.will('I see where.');
  await vs.send('Here');
  await vs.finished('I see where.');
  assert.match(lastMessage(), /faulty\.json[^]*Expected comma/);

  await where.press('Enter');
  await says(where, /not shared/);
  vs.model.will('I see nothing.');
  await vs.send('And now?');
  await vs.finished('I see nothing.');
  assert.doesNotMatch(lastMessage(), /faulty|comma/);
  await where.click();
  await says(where, /faulty/);
});

scenario("one key attaches the buffer, the problems, git's diff and a terminal's output", async () => {
  await vs.fresh('default');
  const git = (...args) => execFileSync('git', args, { cwd: vs.project, env: vs.env, stdio: 'pipe' });
  vs.write('tracked.txt', 'committed\n');
  git('init');
  git('add', 'tracked.txt');
  git('-c', 'user.name=A', '-c', 'user.email=a@example.com', 'commit', '-m', 'First');
  vs.write('tracked.txt', 'uncommitted\n');
  const attach = async (source, chip) => {
    const picker = vs.page.locator('.quick-input-widget', { hasText: 'Attach to the next message' });
    const input = picker.locator('.quick-input-box input');
    // The picker closes if the chat takes the focus late, after the attachment before.
    await eventually(async () => {
      await vs.press('Control+Alt+a');
      await input.fill(source, { timeout: 5000 });
      await input.press('Enter', { timeout: 5000 });
    });
    await vs.chat.locator('.attached', { hasText: chip }).waitFor();
    await vs.chat.locator('textarea:focus').waitFor();
  };

  await vs.open('faulty.json');
  await vs.page.locator('.squiggly-error').waitFor();
  await vs.press('Control+Backquote');
  const terminal = vs.page.locator('.xterm-rows');
  await says(terminal, /[$#]/);
  await vs.page.keyboard.type('echo $((6 * 7))nd\n');
  await says(terminal, /42nd/);
  await vs.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await vs.page.evaluate(() => navigator.clipboard.writeText('my own'));
  await attach('Terminal', 'Terminal');
  assert.equal(await vs.page.evaluate(() => navigator.clipboard.readText()), 'my own');
  await attach('This file', 'faulty.json');
  await attach('Problems', 'problem');
  await vs.chat.getByRole('button', { name: /^Attach/ }).click();
  await vs.pick('Git diff');
  await vs.chat.locator('.attached', { hasText: 'Git diff' }).waitFor();
  vs.model.will('Seen all four.');
  await vs.send('Look');
  await vs.finished('Seen all four.');
  for (const part of [/nd\n42nd\n/, /"a": 1 "b": 2/, /faulty\.json:2: error: Expected comma/, /\+uncommitted/]) {
    assert.match(lastMessage(), part);
  }
  await vs.command('Terminal: Kill All Terminals');
  fs.rmSync(`${vs.project}/.git`, { recursive: true });
});
