// Writing in the chat, and how it draws replies.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { call, listen, paused, run } from '../model.mjs';
import { files, inEditor, says, vs } from '../window.mjs';

files({ 'linked.txt': 'the linked words\nand more\n' });

scenario('a reply streams as Markdown, with folded reasoning, a plan and file links', async () => {
  await vs.fresh('default');
  let finish;
  vs.model.will(call('todo_append', { id: '1', content: 'Look around' }), {
    reasoning: 'Let me think.',
    text: 'It is **bold**: see `linked.txt:1`.\n\n```go\nfunc main() {}\n```',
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
  await vs.click('linked.txt:1');
  await inEditor('linked.txt', 'the linked words\nand more\n');
});

scenario('links keep their labels, tables their alignment, and diffs their colours', async () => {
  await vs.fresh('default');
  const table = '| Item | Price |\n|---|--:|\n| rope | 9 |';
  const patch = '```diff\n-was\n+is\n```';
  vs.model.will(`See [the docs](http://127.0.0.1:1/a) and [the end](linked.txt#L2).\n\n${table}\n\n${patch}\n\nDrawn.`);
  await vs.send('Draw');
  await vs.finished('Drawn.');
  await says(vs.chat.locator('.item.text'), /^See the docs \(127\.0\.0\.1:1\) and\s+the end/);
  const style = (selector, name) => vs.log.locator(selector).evaluate((e, name) => getComputedStyle(e)[name], name);
  assert.equal(await style('td:last-child', 'textAlign'), 'end');
  const colours = await Promise.all(['.added', '.removed', 'td:last-child'].map((s) => style(s, 'backgroundColor')));
  assert.equal(new Set(colours).size, 3);
  await vs.click('the end');
  await says(vs.chat.locator('.where'), /^linked\.txt:2/);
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
    const links = await vs.chat
      .locator('a')
      .evaluateAll((all) => all.map((a) => [a.href, a.textContent, a.nextSibling?.textContent]));
    assert.ok(links.some(([, label]) => label === 'innocent'));
    for (const [href, label, after] of links) {
      assert.ok(href.startsWith(trap.url), href);
      assert.ok(label.startsWith(trap.url) || after === ` (${new URL(href).host})`, `${label} hides its host`);
    }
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
  await vs.asked('Allow');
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
    [true, true, true, true],
  );
  assert.ok(buttons[3].top > buttons[0].top);
  await vs.click('Stop');
  await vs.finished('Stopped.');
  await vs.sidebar(300);
});
