// Trust, settings, and which server gets which key, in a VS Code that has inherited an endpoint and keys.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { Editor, eventually, scenario } from './editor.mjs';
import { listen, run, startModel } from './model.mjs';

const [inherited, local, named] = await Promise.all(['inherited', 'local', 'named'].map((id) => startModel([id])));
/** Stands between Belay and every provider, and lets nothing through. */
const proxy = await listen(() => {});
const tunnels = [];
proxy.server.on('connect', ({ url }, socket) => {
  tunnels.push(url);
  socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
});
const vs = new Editor();
Object.assign(vs.env, {
  OPENAI_BASE_URL: `${inherited.url}/v1`,
  OPENAI_API_KEY: 'inherited-openai-key',
  BELAY_API_KEY: 'inherited-belay-key',
  HTTPS_PROXY: proxy.url,
  BELAY_LOCAL_SERVERS: `${local.url}/v1`,
});
before(() => vs.start({ 'a.txt': '' }, { untrusted: true }));
after(async () => {
  await vs.stop();
  [inherited, local, named, proxy].forEach((server) => server.close());
});

/** Waits until a model is the chosen one, and returns the request that a message then makes of its server. */
async function requestTo(server, model) {
  await vs.chat.getByRole('button', { name: `Model: ${model}` }).waitFor();
  const reply = `Answered at ${Date.now()}.`;
  server.will(reply);
  await vs.send('Hello');
  await vs.finished(reply);
  return server.requests[0];
}

async function setUpEndpoint(key, model = 'scripted') {
  await vs.command('Belay: Set Up a Model…');
  await vs.pick('Another endpoint');
  await vs.enter('The endpoint', `${vs.model.url}/v1`);
  await vs.enter('Your key', key);
  await vs.pick(model);
}

scenario('Belay is off until the folder is trusted', async () => {
  await vs.page.locator('.statusbar').getByText('Restricted Mode').click();
  const trust = vs.page
    .locator('.workspace-trust-editor')
    .getByRole('button', { name: /^Trust\b(?! Parent)/ })
    .first();
  await trust.waitFor();
  assert.equal(await vs.page.getByRole('tab', { name: /^Belay/ }).count(), 0);
  assert.deepEqual(vs.belays(), []);
  await trust.click();
  await vs.page.getByRole('tab', { name: /^Belay/ }).waitFor();
  await vs.page.getByRole('button', { name: 'Close Modal Editor' }).click();
  await vs.openChat();
});

scenario('before any set-up, what was inherited holds', async () => {
  assert.equal((await requestTo(inherited, 'inherited')).key, 'Bearer inherited-belay-key');
});

scenario('an endpoint that is set up with no key gets none', async () => {
  await setUpEndpoint('');
  assert.equal((await requestTo(vs.model, 'scripted')).key, undefined);
});

scenario('a local server that is set up beats the inherited endpoint and keys', async () => {
  await vs.command('Belay: Set Up a Model…');
  await vs.pick('A server on this machine');
  await vs.pick(/^local/);
  assert.equal((await requestTo(local, 'local')).key, undefined);
});

scenario(
  'set-up asks for the model and stores it, and a new key leaves the model and the mode as they were',
  async () => {
    await setUpEndpoint('first-key', 'listed');
    assert.equal((await requestTo(vs.model, 'listed')).model, 'listed');
    await eventually(() => assert.match(vs.read(`${vs.root}/data/Machine/settings.json`), /"belay.model": "listed"/));
    await vs.send('/mode acceptEdits');
    await vs.chat.getByRole('button', { name: 'Mode: acceptEdits' }).waitFor();

    // Each answer but the key is the one that is offered, and an empty key keeps the last.
    for (const key of ['second-key', '']) {
      await vs.command('Belay: Set Up a Model…');
      for (const offered of [/Another endpoint\s*current/, 'The endpoint']) {
        await vs.page.locator('.quick-input-widget', { hasText: offered }).waitFor();
        await vs.press('Enter');
      }
      await vs.enter('Your key', key);
      await vs.pick(/listed\s*current/);
      const request = await requestTo(vs.model, 'listed');
      assert.deepEqual([request.key, request.model], ['Bearer second-key', 'listed']);
      await vs.chat.getByRole('button', { name: 'Mode: acceptEdits' }).waitFor();
    }
  },
);

scenario('a cloud is set up with its endpoint, its key and the name of a deployment', async () => {
  await vs.command('Belay: Set Up a Model…');
  await vs.pick('Azure');
  await vs.enter('The endpoint', named.url);
  await vs.enter('Your key', 'azure-key');
  await vs.pick('Another model');
  await vs.enter("The model's name", 'deployed');
  await vs.chat.getByRole('button', { name: 'Model: deployed' }).waitFor();
  named.will({ status: 401 });
  await vs.send('Hello');
  await vs.chat.getByRole('button', { name: 'Retry' }).waitFor();
  const { path, key, model } = named.requests[0];
  assert.deepEqual([path, key, model], ['/openai/v1/responses', 'Bearer azure-key', 'deployed']);
});

scenario("a provider that is set up beats another's key from `belay login`", async () => {
  const file = `${vs.env.HOME}/.config/belay/keys.json`;
  vs.write(file, '{"OPENAI_API_KEY": "login-key"}');
  await vs.command('Belay: Set Up a Model…');
  await vs.pick('Groq');
  await vs.enter('Your key', 'groq-key');
  await vs.pick('current');
  await eventually(() => assert.ok(tunnels.includes('api.groq.com:443')));
  assert.ok(!tunnels.includes('api.openai.com:443'));
  vs.write(file, '{}');
});

scenario("an endpoint's key does not follow a switch to another provider", async () => {
  vs.write(`${vs.env.HOME}/.config/belay/config.toml`, `[providers.lab]\nbase-url = "${named.url}/v1"\n`);
  await setUpEndpoint('stored-key');
  assert.equal((await requestTo(vs.model, 'scripted')).key, 'Bearer stored-key');
  await vs.click('Model: scripted');
  await vs.pick('lab');
  assert.equal((await requestTo(named, 'named')).key, undefined);
});

scenario('once the key is forgotten, what was inherited holds again', async () => {
  await vs.command('Belay: Forget the Stored Key');
  assert.equal((await requestTo(vs.model, 'scripted')).key, 'Bearer inherited-belay-key');
});

scenario("the user's settings choose the provider, the protocol and the effort", async () => {
  vs.configure({ 'belay.provider': 'lab', 'belay.api': 'chat', 'belay.reasoningEffort': 'low' });
  await vs.reload();
  const { path, reasoning_effort } = await requestTo(named, 'named');
  assert.deepEqual([path, reasoning_effort], ['/v1/chat/completions', 'low']);
});

scenario('a changed setting shows at once', async () => {
  vs.write(`${vs.root}/data/Machine/settings.json`, '{"belay.mode": "plan"}');
  await vs.chat.getByRole('button', { name: 'Mode: plan' }).waitFor();
});

scenario('settings give an ask its own box, and keep a picked model out of the settings', async () => {
  const file = `${vs.root}/data/Machine/settings.json`;
  vs.write(file, '{"belay.mode": "default", "belay.answerInMessageBox": false, "belay.rememberModel": false}');
  await vs.chat.getByRole('button', { name: 'Mode: default' }).waitFor();
  await vs.click('Model: named');
  await vs.pick('Another model');
  await vs.enter("The model's name", 'passing');
  await vs.chat.getByRole('button', { name: 'Model: passing' }).waitFor();
  named.will(run('touch never.txt'), 'Heard both.');
  await vs.send('Run it');
  await vs.asked('Deny');
  await vs.send('A word to steer');
  await vs.chat.getByLabel('Reason to deny').fill('a reason');
  await vs.click('Deny');
  await vs.finished('Heard both.');
  assert.match(named.heard(), /says: a reason[^]*A word to steer/);
  assert.doesNotMatch(vs.read(file), /passing/);
});
