// An editor on the official ACP library. It drives the binary that its argument names, in the current folder,
// and prints the session's id. acp_test.go scripts the model.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { Readable, Writable } from 'node:stream';

import { PROTOCOL_VERSION, client, methods, ndJsonStream } from '@agentclientprotocol/sdk';

const cwd = process.cwd();
const path = join(cwd, 'greeting.txt');
const saved = readFileSync(path, 'utf8');
const typed = `${saved}A line that is not saved.\n`;
const buffers = new Map([[path, typed]]);

/** Runs work against a new Belay, which must then end cleanly with its input, having printed only protocol. */
async function withBelay(work) {
  const belay = spawn(process.argv[2], ['acp'], { stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(belay, 'close');
  const printed = [];
  belay.stdout.on('data', (chunk) => printed.push(chunk.toString('latin1')));

  const editor = { updates: [], asks: [], onUpdate() {} };
  const result = await client({ name: 'belay-tests' })
    .onRequest(methods.client.fs.readTextFile, ({ params }) => ({
      content: buffers.get(params.path) ?? readFileSync(params.path, 'utf8'),
    }))
    .onRequest(methods.client.fs.writeTextFile, ({ params }) => {
      buffers.set(params.path, params.content);
      return {};
    })
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      editor.asks.push(params);
      const wanted = params.toolCall.kind === 'edit' ? 'allow_once' : 'reject_once';
      const { optionId } = params.options.find(({ kind }) => kind === wanted);
      return { outcome: { outcome: 'selected', optionId } };
    })
    .onNotification(methods.client.session.update, ({ params }) => {
      editor.updates.push(params.update);
      editor.onUpdate(params.update);
    })
    .connectWith(ndJsonStream(Writable.toWeb(belay.stdin), Readable.toWeb(belay.stdout)), async (agent) => {
      const { protocolVersion, agentCapabilities, authMethods } = await agent.request(methods.agent.initialize, {
        protocolVersion: PROTOCOL_VERSION,
        clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, auth: { terminal: true } },
      });
      assert.equal(protocolVersion, PROTOCOL_VERSION);
      assert.ok(agentCapabilities.loadSession);
      assert.ok(agentCapabilities.sessionCapabilities.delete);
      editor.authMethods = authMethods;
      const result = await work(agent, editor);
      belay.stdin.end();
      return result;
    });

  assert.deepEqual(await closed, [0, null]);
  for (const line of printed.join('').trimEnd().split('\n')) {
    assert.equal(JSON.parse(line).jsonrpc, '2.0');
  }
  return result;
}

async function prompt(agent, sessionId, text) {
  const { stopReason } = await agent.request(methods.agent.session.prompt, {
    sessionId,
    prompt: [{ type: 'text', text }],
  });
  return stopReason;
}

const ofKind = (editor, kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
const textOf = (editor, kind) => ofKind(editor, kind).reduce((all, { content }) => all + content.text, '');

const chosen = ({ configOptions }) => configOptions.map(({ currentValue }) => currentValue);

// The settings name a key that is not there, until the user has typed it.
await withBelay(async (agent, editor) => {
  await assert.rejects(agent.request(methods.agent.session.new, { cwd, mcpServers: [] }), { code: -32000 });
  const [terminal, search] = editor.authMethods;
  assert.equal(terminal.type, 'terminal');
  execFileSync(process.argv[2], ['acp', ...terminal.args], { input: 'the-typed-key\n' });
  await agent.request(methods.agent.authenticate, { methodId: search.id });
});

const sessionId = await withBelay(async (agent, editor) => {
  const opened = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
  const { sessionId, modes } = opened;
  assert.equal(modes.currentModeId, 'default');
  assert.deepEqual(chosen(opened), ['default', 'scripted', 'default']);
  const effort = { sessionId, configId: 'reasoning-effort', value: 'high' };
  assert.equal(chosen(await agent.request(methods.agent.session.setConfigOption, effort))[2], 'high');
  await prompt(agent, sessionId, '/model other');
  assert.deepEqual(chosen(ofKind(editor, 'config_option_update').at(-1)), ['default', 'other', 'high']);

  // An edit that is allowed lands in the buffer, and a command that is denied does not run.
  assert.equal(await prompt(agent, sessionId, 'Change the greeting'), 'end_turn');
  const edited = typed.replace('Hello', 'Goodbye');
  const [edit, command] = editor.asks;
  assert.deepEqual(edit.toolCall.content[0], { type: 'diff', path, oldText: typed, newText: edited });
  assert.match(command.toolCall.content[0].content.text, /touch canary/);
  assert.deepEqual(
    command.options.map(({ kind }) => kind),
    ['allow_once', 'allow_always', 'allow_always', 'reject_once'],
  );
  assert.equal(buffers.get(path), edited);
  assert.equal(readFileSync(path, 'utf8'), saved);
  assert.ok(!existsSync('canary'));
  assert.match(textOf(editor, 'agent_message_chunk'), /The greeting is changed\./);
  assert.ok(ofKind(editor, 'available_commands_update')[0].availableCommands.some(({ name }) => name === 'undo'));

  // A command is cancelled once its output shows.
  await agent.request(methods.agent.session.setMode, { sessionId, modeId: 'auto' });
  editor.onUpdate = ({ status, content }) => {
    if (status === 'in_progress' && content?.[0].content.text.includes('started')) {
      void agent.notify(methods.agent.session.cancel, { sessionId });
    }
  };
  assert.equal(await prompt(agent, sessionId, 'Wait'), 'cancelled');
  return sessionId;
});

await withBelay(async (agent, editor) => {
  const { sessions } = await agent.request(methods.agent.session.list, { cwd });
  assert.deepEqual(
    sessions.map((s) => [s.sessionId, s.title]),
    [[sessionId, 'Change the greeting']],
  );

  await agent.request(methods.agent.session.load, { sessionId, cwd, mcpServers: [] });
  assert.equal(textOf(editor, 'user_message_chunk'), 'Change the greetingWait');
  assert.match(textOf(editor, 'agent_message_chunk'), /The greeting is changed\./);
  const results = ofKind(editor, 'tool_call_update');
  assert.deepEqual(
    ofKind(editor, 'tool_call').map(({ kind }, i) => `${kind} ${results[i].status}`),
    ['read completed', 'edit completed', 'execute failed', 'execute failed'],
  );

  assert.equal(await prompt(agent, sessionId, 'Do you remember?'), 'end_turn');
  assert.equal(await prompt(agent, sessionId, '/undo all'), 'end_turn');
  assert.equal(buffers.get(path), typed);

  const brief = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
  await prompt(agent, brief.sessionId, 'Forget this');
  await agent.request(methods.agent.session.delete, { sessionId: brief.sessionId });
  assert.equal((await agent.request(methods.agent.session.list, { cwd })).sessions.length, 1);
});

process.stdout.write(sessionId);
