// The first run, which gives the window its model.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { scenario } from '../editor.mjs';
import { files, says, vs } from '../window.mjs';

files({
  '.vscode/settings.json':
    '{"belay.mode": "auto", "belay.provider": "none", "belay.api": "responses", "belay.reasoningEffort": "high", "files.watcherExclude": {"**/unwatched.json": true}}',
});

scenario('the first run leads to a model, and its key is in no file', async () => {
  const key = 'canary-key-5f1c9a';
  await vs.click('Set Up a Model');
  await vs.pick('Another endpoint');
  await vs.enter('The endpoint', `${vs.model.url}/v1`);
  await vs.enter('Your key', key);
  await vs.pick('scripted');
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
