// Going back in a session, and sessions that run at once or outlast their server.
import assert from 'node:assert/strict';
import { eventually, scenario } from '../editor.mjs';
import { call, edit, forever, paused, read, run } from '../model.mjs';
import { changes, files, onDisk, says, vs } from '../window.mjs';

files({ 'steered.txt': 'one\n', 'rewound.txt': 'before\n' });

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
  await vs.send('/rewind 1');
  await vs.log.getByText('First reply.').waitFor({ state: 'detached' });
});

scenario('a message is edited and sent again in its own place, and the draft comes back', async () => {
  await vs.fresh('acceptEdits');
  vs.model.will(
    call('write_file', { path: 'wrong.txt', content: 'wrong\n' }),
    'Did the wrong thing.',
    'Did the right thing.',
  );
  await vs.send('Do the wrong thing');
  await vs.finished('Did the wrong thing.');
  await vs.input.fill('A draft');
  const inBox = (text) => eventually(async () => assert.equal(await vs.input.inputValue(), text));
  await vs.command('Belay: Edit the Last Message');
  await inBox('Do the wrong thing');
  await vs.input.press('Escape');
  await inBox('A draft');
  await vs.log.getByRole('button', { name: 'Edit and send again' }).press('Enter');
  await inBox('Do the wrong thing');
  await vs.send('Do the right thing');
  await vs.finished('Did the right thing.');
  assert.deepEqual(await vs.log.locator('.user > div:first-child').allInnerTexts(), ['Do the right thing']);
  assert.doesNotMatch(vs.model.heard(), /the wrong thing/);
  assert.equal(vs.read('wrong.txt'), undefined);
  assert.equal(await vs.input.inputValue(), 'A draft');
});

scenario('a refused key is explained without flags, and one key tries again', async () => {
  await vs.fresh('default');
  vs.model.will({ status: 401 }, 'Accepted now.');
  await vs.send('Knock');
  await vs.chat.locator('.next').getByRole('button', { name: 'Set Up a Model' }).waitFor();
  assert.doesNotMatch(await vs.chat.locator('.item.error').innerText(), /--\w|BELAY_|belay doctor/);
  await vs.press('Control+Enter');
  await vs.finished('Accepted now.');
  assert.equal(vs.model.heard().match(/Knock/g).length, 1);
  assert.equal(await vs.chat.getByRole('button', { name: 'Retry' }).count(), 0);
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
  await changes().getByText('resumed.txt', { exact: true }).waitFor(); // An earlier session's change is still listed.
  await vs.send('Go on');
  await vs.finished('After the reload.');
  assert.match(vs.model.heard(), /A memorable task/);
});
