// The tests share one VS Code. The first gives it a model; each of the others has a session and files of its own.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { after, before } from 'node:test';
import { Editor, eventually, scenario } from './editor.mjs';
import { call, edit, listen } from './model.mjs';

const LONG = 'one\n2\n3\n4\n5\n6\n7\n8\n9\n10\neleven\n';
const UGLY = '{"a":1,\n      "b":2}\n';
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const FILES = {
  '.vscode/settings.json':
    '{"belay.mode": "auto", "belay.provider": "none", "belay.api": "responses", "belay.reasoningEffort": "high", "files.watcherExclude": {"**/unwatched.json": true}}',
  'pixel.png': Buffer.from(PIXEL, 'base64'),
  'asked.txt': 'first\nsecond\n',
  'unsaved.txt': 'alpha\nbeta\n',
  'hunks.txt': LONG,
  'midturn.txt': LONG,
  'victim.txt': 'precious\n',
  'chip.txt': 'chosen line\nother line\n',
  'mentioned.txt': 'the mentioned words\n',
  'broken.json': '{"a": 1 "b": 2}\n',
  'ugly.json': UGLY,
  'hidden.json': UGLY,
  'behind.json': `\ufeff${UGLY.replaceAll('\n', '\r\n')}`,
  'compared.json': UGLY,
  'unwatched.json': UGLY,
  'steered.txt': 'one\n',
  'remote.txt': 'here\n',
  'rewound.txt': 'before\n',
};

const vs = new Editor();
before(() => vs.start(FILES));
after(() => vs.stop());

const read = (path) => call('read_file', { path });
const run = (command) => call('run_bash', { command });
const onDisk = (name, text) => eventually(() => assert.equal(vs.read(name), text));
const inEditor = (name, text) => eventually(async () => assert.equal(await vs.shown(name), text));
const says = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern));
const forever = new Promise(() => {});

/** Returns a reply that stays unfinished until its `go` is called. */
function paused(reply) {
  const step = { ...reply };
  step.until = new Promise((resolve) => (step.go = resolve));
  return step;
}

scenario('the first run leads to a model, and its key is in no file', async () => {
  const key = 'canary-key-5f1c9a';
  await vs.click('Set Up a Model');
  await vs.pick('Another endpoint');
  await vs.enter('The endpoint', `${vs.model.url}/v1`);
  await vs.enter('Your key', key);
  await vs.chat.getByText('What shall we work on?').waitFor();
  vs.model.will('Hello there.');
  await vs.send('Hello');
  await vs.finished('Hello there.');
  assert.equal(vs.model.requests[0].key, `Bearer ${key}`);
  const filesWith = (text) => String(spawnSync('grep', ['-rlF', '--exclude-dir=extensions', text, vs.root]).stdout);
  assert.match(filesWith(vs.model.url), /settings\.json/);
  assert.equal(filesWith(key), '');
});

scenario("a project's own settings cannot loosen the mode, or choose how the model is called", async () => {
  await says(vs.status, /Belay · default/);
  assert.equal(vs.model.requests[0].reasoning_effort, undefined);
});

scenario('a reply streams as Markdown, with folded reasoning, a plan and file links', async () => {
  await vs.fresh('default');
  let finish;
  vs.model.will(call('todo_append', { id: '1', content: 'Look around' }), {
    reasoning: 'Let me think.',
    text: 'It is **bold**: see `mentioned.txt:1`.\n\n```go\nfunc main() {}\n```',
    until: new Promise((resolve) => (finish = resolve)),
  });
  await vs.send('Tell me');
  await says(vs.chat.locator('.hljs-keyword'), /^func$/);
  await says(vs.chat.locator('.item strong'), /^bold$/);
  finish();
  await vs.idle();
  await says(vs.chat.locator('.plan'), /Look around/);
  assert.equal(await vs.chat.getByText('Let me think.').count(), 0);
  await vs.chat.getByText('Thinking').click();
  await vs.chat.getByText('Let me think.').waitFor();
  await says(vs.status, /default · external · \dk\/200k · \$0\.01/);
  await vs.click('mentioned.txt:1');
  await inEditor('mentioned.txt', FILES['mentioned.txt']);
});

scenario('the keyboard alone opens the chat, writes, recalls, answers an ask and stops', async () => {
  await vs.fresh('default');
  await vs.open('chip.txt');
  await vs.press('Control+Alt+l');
  await vs.chat.locator('textarea:focus').waitFor();
  vs.model.will(run('echo keys'), { text: 'On and on', until: forever });
  await vs.press('a', 'x', 'Backspace', 'Shift+Enter', 'b', 'Enter');
  await vs.chat.locator('.ask button:enabled', { hasText: 'Deny' }).waitFor();
  assert.match(vs.model.heard(), /a\nb/);
  await vs.press('Shift+Tab', 'n', 'o', 'p', 'e', 'Enter');
  await vs.log.getByText('On and on').waitFor();
  assert.match(vs.model.heard(), /nope/);
  await vs.press('Escape'); // the focus has come back from the card
  await vs.finished('Stopped.');
  await vs.press('ArrowUp');
  assert.equal(await vs.input.inputValue(), 'a\nb');
});

scenario('a denied command does not run, and an allowed one does', async () => {
  await vs.fresh('default');
  vs.model.will(run('echo no > denied.txt'), run('echo yes > allowed.txt'), 'Both answered.');
  await vs.send('Run them');
  await says(vs.chat.locator('.ask'), /echo no > denied\.txt/);
  await vs.chat.getByLabel('Reason to deny').fill('not that one');
  await vs.click('Deny');
  await says(vs.chat.locator('.ask'), /echo yes > allowed\.txt/);
  await vs.click('Allow');
  await vs.finished('Both answered.');
  assert.equal(vs.read('denied.txt'), undefined);
  assert.equal(vs.read('allowed.txt'), 'yes\n');
  assert.match(vs.model.heard(), /not that one/);
});

scenario('a plan waits for approval', async () => {
  await vs.fresh('auto');
  vs.write('.belay/config.toml', 'approve-plan = true\n');
  vs.model.will({ text: 'I will make a file.', ...run('echo planned > planned.txt') }, 'As planned.');
  await vs.send('Plan it');
  await says(vs.chat.locator('.ask'), /Approve the plan\s+I will make a file/);
  assert.equal(vs.read('planned.txt'), undefined);
  await vs.click('Allow');
  await vs.finished('As planned.');
  assert.equal(vs.read('planned.txt'), 'planned\n');
  vs.write('.belay/config.toml', '');
});

scenario('a proposed change opens in the diff editor, which closes with the ask', async () => {
  await vs.fresh('default');
  vs.model.will(read('asked.txt'), edit('asked.txt', 'second', 'proposed'), 'Changed it.');
  await vs.send('Change it');
  await vs.click('Open diff');
  await says(vs.page.locator('.monaco-diff-editor .editor.modified'), /proposed/);
  assert.equal(vs.read('asked.txt'), FILES['asked.txt']);
  await vs.click('Allow');
  await vs.finished('Changed it.');
  await vs.page.locator('.tab', { hasText: '(proposed)' }).waitFor({ state: 'detached' });
  await onDisk('asked.txt', 'first\nproposed\n');
  await vs.page.getByRole('tree', { name: 'Changes' }).getByText('asked.txt').click();
  await vs.page.locator('.tab.active', { hasText: '(turn 1)' }).waitFor();
  await says(vs.page.locator('.monaco-diff-editor'), /second/);
});

scenario('a selection in an unsaved file is edited in place, and Ctrl+Z undoes that', async () => {
  await vs.fresh('default');
  await vs.open('unsaved.txt');
  await vs.press('Control+End');
  await vs.page.keyboard.type('typed');
  await vs.press('Shift+Home');
  await vs.chat.locator('.chip', { hasText: 'unsaved.txt:3' }).waitFor();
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

/** Settles the two hunks of a copy of LONG by the buttons above them. */
async function revertFirstAndKeepSecond(name) {
  const lenses = vs.page.locator('.codelens-decoration:visible', { hasText: 'Revert' });
  await eventually(async () => assert.equal(await lenses.count(), 2));
  const [a, b] = await eventually(() => Promise.all([0, 1].map(async (i) => (await lenses.nth(i).boundingBox()).y)));
  await lenses
    .nth(a < b ? 0 : 1)
    .getByText('Revert')
    .click();
  await onDisk(name, LONG.replace('eleven', 'ELEVEN'));
  await eventually(async () => assert.equal(await lenses.count(), 1));
  await lenses.getByText('Keep').click();
  await eventually(async () => assert.equal(await lenses.count(), 0));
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

scenario("a command's changes are listed, undone and redone", async () => {
  await vs.fresh('auto');
  await vs.open('victim.txt');
  vs.model.will(run('echo spoilt > victim.txt; echo litter > litter.txt'), 'Ran it.');
  await vs.send('Spoil victim.txt');
  await vs.finished('Ran it.');
  await inEditor('victim.txt', 'spoilt\n');
  await vs.page.getByRole('treeitem', { name: /litter\.txt/ }).waitFor();
  const turn = vs.page.getByRole('treeitem', { name: /Turn 1/ });
  await turn.hover();
  await turn.getByRole('button', { name: 'Revert' }).click();
  await onDisk('victim.txt', 'precious\n');
  await onDisk('litter.txt', undefined);
  await inEditor('victim.txt', 'precious\n');
  await vs.idle();
  await vs.command('Belay: Redo');
  await onDisk('litter.txt', 'litter\n');
  await inEditor('victim.txt', 'spoilt\n');
  await vs.idle();
});

scenario('one file of a turn is reverted, and the other kept', async () => {
  await vs.fresh('auto');
  vs.model.will(run('echo 1 > wanted.txt; echo 2 > spurned.txt'), 'Made two.');
  await vs.send('Make two');
  await vs.finished('Made two.');
  for (const [name, verb] of [
    ['spurned.txt', 'Revert'],
    ['wanted.txt', 'Keep'],
  ]) {
    const row = vs.page.getByRole('tree', { name: 'Changes' }).getByRole('treeitem', { name });
    await row.hover();
    await row.getByRole('button', { name: verb }).click();
    await row.waitFor({ state: 'detached' });
  }
  assert.deepEqual([vs.read('spurned.txt'), vs.read('wanted.txt')], [undefined, '1\n']);
});

scenario('a whole turn is kept, and leaves the list', async () => {
  await vs.fresh('auto');
  vs.model.will(run('echo 1 > first.txt; echo 2 > second.txt'), 'Made both.');
  await vs.send('Make both');
  await vs.finished('Made both.');
  const turn = vs.page.getByRole('tree', { name: 'Changes' }).getByRole('treeitem', { name: /Make both/ });
  await turn.hover();
  await turn.getByRole('button', { name: 'Keep' }).click();
  await turn.waitFor({ state: 'detached' });
  assert.deepEqual([vs.read('first.txt'), vs.read('second.txt')], ['1\n', '2\n']);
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

scenario('HTML, images and command links in a reply run and load nothing', async () => {
  await vs.fresh('default');
  const hits = [];
  const trap = await listen((request, response) => response.end(String(hits.push(request.url))));
  const text = [
    `<script>document.body.dataset.ran = 1; fetch('${trap.url}/script')</script>`,
    `<img src="${trap.url}/img" onerror="document.body.dataset.ran = 1"> <iframe src="${trap.url}/frame"></iframe>`,
    `<link rel="stylesheet" href="${trap.url}/css"> <style>body { background: url(${trap.url}/style) }</style>`,
    `![image](${trap.url}/markdown) [settings](command:workbench.action.openSettings) [js](javascript:alert(1))`,
    `<a href="command:workbench.action.openSettings">raw</a> [innocent](${trap.url}/link)`,
    '```"><img src=x>\ncode\n```',
  ].join('\n\n');
  try {
    vs.model.will({ reasoning: text, text, ...call('ask_question', { question: text }) }, 'That was all.');
    await vs.send(text);
    await vs.chat.getByText('Thinking').click();
    await says(vs.chat.locator('.ask'), /<script>/);
    await says(vs.chat.locator('.item.text'), /<script>/);
    assert.equal(await vs.chat.locator('body div :is(script, img, iframe, link, style)').count(), 0);
    const links = await vs.chat.locator('a').evaluateAll((all) => all.map((a) => [a.href, a.textContent]));
    assert.deepEqual(
      links,
      ['markdown', 'link'].map((name) => Array(2).fill(`${trap.url}/${name}`)),
    );
    // Had an image got through, the content security policy would stop it.
    const blocked = await vs.chat.locator('body').evaluate(
      (body, url) =>
        new Promise((resolve) => {
          document.addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
          Object.assign(new Image(), { onload: () => resolve('loaded'), src: `${url}/policy` });
        }),
      trap.url,
    );
    assert.equal(blocked, 'img-src');
    await vs.click('Stop');
    await vs.finished('Stopped.');
    assert.equal(await vs.chat.locator('body').getAttribute('data-ran'), null);
    assert.deepEqual(hits, []);
  } finally {
    trap.close();
  }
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

scenario('commands and files are completed, and the selection goes with a message', async () => {
  await vs.fresh('default');
  await vs.open('chip.txt');
  await vs.press('Shift+End');
  await says(vs.chat.locator('.chip'), /chip\.txt:1\b/);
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

scenario('images are pasted, attached from the Explorer and mentioned', async () => {
  await vs.fresh('default');
  const images = () =>
    JSON.stringify(vs.model.requests.at(-1).messages.at(-1)).match(/data:image\/png;base64,/g)?.length;
  const chips = vs.chat.locator('.composer .chip');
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
  await vs.page.getByRole('treeitem', { name: 'pixel.png' }).click({ button: 'right' });
  await vs.page.getByRole('menuitem', { name: 'Attach to Belay' }).hover();
  await vs.press('Enter');
  await chips.getByText('pixel.png').waitFor();
  await vs.send('/title Pictures'); // a command leaves them where they are
  await vs.idle();

  vs.model.will('Two pictures.', 'One more.');
  await vs.send('What are these?');
  await vs.finished('Two pictures.');
  assert.equal(images(), 2);
  assert.deepEqual(await vs.chat.locator('.chip').allInnerTexts(), ['Image 2', 'pixel.png']);
  await vs.send('And @pixel.png?');
  await vs.finished('One more.');
  assert.equal(images(), 1);
});

scenario('a prompt that the user has just written is completed, and runs as a turn', async () => {
  await vs.fresh('default');
  vs.write(`${vs.env.HOME}/.config/belay/prompts/new-poem.md`, 'Write a poem about $ARGUMENTS.');
  await vs.input.pressSequentially('/new-');
  await vs.chat.getByRole('option', { name: '/new-poem' }).click();
  vs.model.will('A poem.');
  await vs.input.pressSequentially('rope\n');
  await vs.finished('A poem.');
  assert.match(vs.model.heard(), /Write a poem about rope\./);
  await vs.rewind('/new-poem rope');
  await vs.log.getByText('A poem.', { exact: true }).waitFor({ state: 'detached' });
  await eventually(async () => assert.equal(await vs.input.inputValue(), '/new-poem rope'));
});

scenario('"Fix with Belay" sends the diagnostics, and an edit saves without formatting', async () => {
  await vs.fresh('acceptEdits');
  await vs.open('broken.json');
  await vs.page.locator('.squiggly-error').waitFor();
  vs.model.will(edit('broken.json', '1 "b"', '1,"b"'), 'Fixed it.');
  await vs.press('Control+a');
  await vs.chat.locator('.composer .chip').waitFor();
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
  await vs.open('chip.txt');
  go();
  await vs.finished('Edited both.');
  assert.equal(await vs.page.locator('.monaco-editor.focused[data-uri$="/chip.txt"]').count(), 1);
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
  await vs.page.getByRole('tree', { name: 'Changes' }).getByText('compared.json').click();
  const tab = vs.page.locator('.tab.active:not(.dirty)', { hasText: 'compared.json (turn 1)' });
  await tab.waitFor();
  vs.model.will(edit('compared.json', '3,', '5,'), read('hidden.json'), edit('hidden.json', '2', '6'), 'Edited again.');
  await vs.send('Again');
  await vs.finished('Edited again.');
  assert.equal(vs.read('compared.json'), UGLY.replace('1,', '5,'));
  assert.equal(vs.read('hidden.json'), UGLY.replace('2', '6'));
  await tab.waitFor();
});

scenario('a file that the user deletes leaves the list of changes', async () => {
  await vs.fresh('auto');
  vs.write('old.txt', 'old\n');
  vs.model.will(run('mkdir made; echo 1 > made/new.txt; echo 2 >> old.txt; echo 3 > stays.txt'), 'Made them.');
  await vs.send('Make them');
  await vs.finished('Made them.');
  const row = (name) => vs.page.getByRole('tree', { name: 'Changes' }).getByText(name);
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

scenario('a pending note is kept, and the notes are edited as a file', async () => {
  await vs.fresh('default');
  vs.model.will(read('chip.txt'), call('append_memory', { scope: 'project', content: 'Tabs here' }), 'Noted it.');
  await vs.send('Remember');
  await says(vs.chat.locator('.ask'), /Tabs here/);
  await vs.click('Allow');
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
});

scenario('the mode and the model are picked', async () => {
  await vs.fresh('default');
  await vs.click('Mode: default');
  await vs.pick('Reads and plans');
  await says(vs.status, /plan/);
  await vs.click('Model: scripted');
  await vs.pick('listed');
  await vs.click('Model: listed');
  await vs.pick('Another model');
  await vs.enter("The model's name", 'other');
  await vs.chat.getByRole('button', { name: 'Model: other' }).waitFor();
  vs.model.will('As the other.');
  await vs.send('Who?');
  await vs.finished('As the other.');
  assert.equal(vs.model.requests[0].model, 'other');
});

scenario('rewinding takes back files and messages', async () => {
  await vs.fresh('acceptEdits');
  vs.model.will('First reply.', read('rewound.txt'), edit('rewound.txt', 'before', 'after'), 'Second reply.');
  await vs.send('First');
  await vs.finished('First reply.');
  await vs.send('Second');
  await vs.finished('Second reply.');
  await onDisk('rewound.txt', 'after\n');
  await vs.rewind('Second');
  await onDisk('rewound.txt', 'before\n');
  await vs.log.getByText('Second reply.').waitFor({ state: 'detached' });
  await vs.finished('First reply.');
});

scenario('rewinding to a message that steered a turn keeps the work before it, also after a reload', async () => {
  await vs.fresh('acceptEdits');
  const steps = [
    ['one', 'two'],
    ['two', 'three'],
  ].map(([from, to]) => paused({ text: `Making it ${to}.`, ...edit('steered.txt', from, to) }));
  vs.model.will(read('steered.txt'), ...steps, edit('steered.txt', 'three', 'four'), 'Counted.');
  await vs.send('Count');
  for (const [i, { text, go }] of steps.entries()) {
    await vs.chat.getByText(text).waitFor();
    await vs.send(`Further ${i}`);
    await vs.send('/help'); // its answer shows that the server has the message before it
    await vs.chat.locator('.item.output', { hasText: '/rewind N' }).nth(i).waitFor();
    go();
  }
  await vs.finished('Counted.');
  await onDisk('steered.txt', 'four\n');

  await vs.rewind('Further 1');
  await onDisk('steered.txt', 'three\n');
  await vs.log.getByText('Counted.').waitFor({ state: 'detached' });
  await vs.finished('Making it three.');
  await vs.reload();
  await vs.rewind('Further 0');
  await onDisk('steered.txt', 'two\n');
  await vs.log.getByText('Making it three.').waitFor({ state: 'detached' });
  await vs.finished('Making it two.');
});

scenario('the log follows its end through a resize, until the user scrolls up', async () => {
  await vs.fresh('default');
  const below = () => vs.log.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight);
  const atEnd = () => eventually(async () => assert.ok((await below()) < 2));
  const prose = 'These are some words that wrap in a narrow view, and not in a wide one.\n\n'.repeat(40);
  vs.model.will(`${prose}First end.`, `${prose}Second end.`);
  await vs.send('Talk');
  await vs.finished('First end.');
  for (const width of [600, 170, 600, 300]) {
    await vs.sidebar(width);
    await atEnd();
  }
  await vs.log.press('Home');
  await eventually(async () => assert.equal(await vs.log.evaluate((log) => log.scrollTop), 0));
  await vs.sidebar(250);
  assert.ok((await below()) > 400);
  await vs.send('More');
  await vs.finished('Second end.');
  await atEnd();
  await vs.sidebar(300);
});

scenario('in the narrowest sidebar the footer wraps, and no label is cut', async () => {
  await vs.fresh('acceptEdits');
  await vs.sidebar(170);
  vs.model.will(run('echo narrow'));
  await vs.send('Ask me');
  const room = await vs.chat.getByLabel('Reason to deny').evaluate((input) => {
    input.value = input.placeholder; // only a value's width can be measured
    const room = input.clientWidth - input.scrollWidth;
    input.value = '';
    return room;
  });
  assert.equal(room, 0);
  const buttons = await vs.chat.locator('footer button:visible').evaluateAll((all) =>
    all.map((button) => {
      const { top, right } = button.getBoundingClientRect();
      const label = new Range();
      label.selectNodeContents(button);
      return { top, whole: label.getBoundingClientRect().right < right && right <= document.body.clientWidth };
    }),
  );
  assert.deepEqual(
    buttons.map(({ whole }) => whole),
    [true, true, true],
  );
  assert.ok(buttons[2].top > buttons[0].top);
  await vs.click('Stop');
  await vs.finished('Stopped.');
  await vs.sidebar(300);
});

scenario('the window is remote: Belay runs beside the workspace, and links, asks and diffs reach it', async () => {
  const config = await vs.page.locator('#vscode-workbench-web-configuration').getAttribute('data-settings');
  assert.ok(JSON.parse(config).remoteAuthority);
  const parent = /^PPid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${vs.belays().at(-1)}/status`, 'utf8'))[1];
  assert.match(fs.readFileSync(`/proc/${parent}/cmdline`, 'utf8'), /--type=extensionHost/);

  await vs.fresh('default');
  const remote = `.monaco-editor[data-uri^="vscode-remote://"][data-uri$="${vs.project}/remote.txt"]`;
  vs.model.will({ text: 'See `remote.txt`.', ...read('remote.txt') }, edit('remote.txt', 'here', 'there'), 'Moved.');
  await vs.send('Move it');
  await vs.chat.locator('.item.text').getByRole('button', { name: 'remote.txt' }).click();
  await says(vs.page.locator(remote), /here/);
  await vs.click('Open diff');
  await says(vs.page.locator('.monaco-diff-editor .editor.modified'), /there/);
  await vs.click('Allow');
  await vs.finished('Moved.');
  await vs.page.getByRole('tree', { name: 'Changes' }).getByText('remote.txt').click();
  await says(vs.page.locator(`.monaco-diff-editor ${remote}`), /there/);
  assert.equal(vs.read('remote.txt'), 'there\n');
});

scenario('a turn makes no more writes once the mode is set to plan', async () => {
  await vs.fresh('acceptEdits');
  const write = (path) => call('write_file', { path, content: 'written\n' });
  const second = paused({ text: 'Now the second.', ...write('part2.txt') });
  vs.model.will(write('part1.txt'), second, write('part3.txt'), 'I could only plan.');
  await vs.send('Write three parts');
  await vs.log.getByText(second.text).waitFor();
  await vs.click('Mode: acceptEdits');
  await vs.pick('Reads and plans');
  await says(vs.status, /Belay · plan/);
  second.go();
  await vs.finished('I could only plan.');
  assert.deepEqual(
    ['part1.txt', 'part2.txt', 'part3.txt'].map((name) => vs.read(name)),
    ['written\n', undefined, undefined],
  );
});

scenario('sessions that run at once keep their own messages, and Stop ends only the one on screen', async () => {
  await vs.fresh('default');
  const resume = async (title) => {
    await vs.command('Belay: Resume Session…');
    await vs.pick(title);
    await vs.chat.locator('.item.user', { hasText: title }).waitFor();
  };
  const stop = vs.chat.getByRole('button', { name: 'Stop', exact: true });
  const apples = paused({ text: 'Counting apples.', ...run('echo apples > apples.txt') });
  vs.model.will(apples, { text: 'Counting pears.', until: forever }, { text: 'More apples.', until: forever });
  await vs.send('About apples');
  await vs.log.getByText(apples.text).waitFor();
  await vs.command('Belay: New Session');
  await vs.chat.getByText('What shall we work on?').waitFor();
  await vs.idle();
  await vs.send('About pears');
  await vs.log.getByText('Counting pears.').waitFor();

  apples.go();
  await says(vs.chat.locator('.ask'), /From another session: About apples/);
  await vs.click('Allow');
  await eventually(() => assert.equal(vs.model.requests.length, 3));
  assert.equal(vs.read('apples.txt'), 'apples\n');
  assert.doesNotMatch(await vs.log.innerText(), /apples/);

  await resume('About apples');
  await says(vs.log, /About apples[^]*Counting apples\.[^]*apples\.txt[^]*More apples\./);
  assert.doesNotMatch(await vs.log.innerText(), /pears/);
  await stop.click();
  await vs.finished('Stopped.');

  await resume('About pears');
  await vs.log.getByText('Counting pears.').waitFor();
  assert.doesNotMatch(await vs.log.innerText(), /apples|Stopped/);
  await stop.click();
  await vs.finished('Stopped.');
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

scenario('a resumed session looks as it did live, with no markup that was meant for the model', async () => {
  await vs.fresh('auto');
  const unfolded = async () => {
    for (const summary of await vs.log
      .locator('details:not([open]) summary .mark')
      .all()
      .then((all) => all.reverse())) {
      await summary.click();
    }
    await eventually(async () => assert.equal(await vs.log.locator('details > div').count(), 4));
    const text = await vs.log.innerText();
    // The chat command before the message is not stored, nor is the newline that ends a result.
    return text.slice(text.indexOf('Renew')).replace(/\n+/g, '\n');
  };
  vs.write('resumed.txt', 'old\n');
  vs.model.will(
    { text: 'I will look.', ...read('resumed.txt') },
    edit('resumed.txt', 'old', 'new'),
    read('absent.txt'),
    call('search_sessions', { query: 'Hello' }), // The model gets its result as an external document.
    'It is **new** now.',
  );
  await vs.send('Renew @resumed.txt');
  await vs.finished('It is new now.');
  const live = await unfolded();
  await vs.reload();
  await vs.finished('It is new now.');
  assert.equal(await unfolded(), live);
  assert.match(vs.model.heard(), /<external_document kind="session"/);
  assert.doesNotMatch(live, /<\/?(tool_result|external_document)/);
});

scenario('the session goes on after the server crashes, in the mode that was chosen', async () => {
  await vs.fresh('plan');
  vs.model.will('Before the crash.', { text: 'Half a', until: forever }, 'After the crash.');
  await vs.send('One');
  await vs.finished('Before the crash.');
  await vs.send('Two');
  await vs.chat.getByText('Half a').waitFor();
  vs.belays().forEach((pid) => process.kill(pid, 'SIGKILL'));
  await vs.finished('The server crashed');
  await vs.send('Three');
  await vs.finished('After the crash.');
  assert.match(vs.model.heard(), /Before the crash/);
  await says(vs.status, /Belay · plan/);
});

scenario('the session goes on after a reload, and can be resumed from the list', async () => {
  await vs.fresh('default');
  vs.model.will(run('echo no > refused.txt'), 'Before the reload.', 'After the reload.');
  await vs.send('A memorable task');
  await vs.click('Deny');
  await vs.finished('Before the reload.');
  await vs.command('Belay: New Session');
  await vs.chat.getByText('What shall we work on?').waitFor();
  await vs.command('Belay: Resume Session…');
  await vs.pick('A memorable task');
  await vs.finished('Before the reload.');

  await vs.reload();
  await vs.finished('Before the reload.');
  await says(vs.chat.locator('.item.tool .denied'), /refused\.txt/);
  await vs.send('Go on');
  await vs.finished('After the reload.');
  assert.match(vs.model.heard(), /A memorable task/);
});

scenario('a second folder of the workspace can be mentioned and edited', async () => {
  const file = `${vs.root}/other/far.txt`;
  vs.write(file, 'far away\n');
  vs.write('../both.code-workspace', JSON.stringify({ folders: [{ path: 'shop' }, { path: 'other' }] }));
  // Now and then, VS Code loads a workspace file as if it named no folder.
  const empty = vs.chat.getByRole('button', { name: 'Open Folder' });
  await eventually(async () => {
    await vs.visit(`workspace=${vs.root}/both.code-workspace`);
    await empty.or(vs.chat.getByRole('button', { name: 'Mode: default' })).waitFor();
    assert.equal(await empty.count(), 0);
  });
  vs.model.will(read(file), edit(file, 'away', 'and wide'), 'Reached it.');
  await vs.send(`Change @${file} please`);
  await vs.click('Allow');
  await vs.finished('Reached it.');
  assert.match(JSON.stringify(vs.model.requests[0].messages), /far away/);
  await onDisk(file, 'far and wide\n');
});

scenario('a window with no folder offers to open one', async () => {
  await vs.visit('ew=true');
  await vs.click('Open Folder');
  await vs.page.locator('.quick-input-title', { hasText: 'Open Folder' }).waitFor();
});
