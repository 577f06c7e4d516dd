import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    server,
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** A reply that calls a tool. */
export const call = (name, args) => ({ calls: [{ name, args }] });
export const edit = (path, from, to) => call('edit_file', { path, old_string: from, new_string: to });
export const read = (path) => call('read_file', { path });
export const run = (command) => call('run_bash', { command });
/** One reply with the calls of several. */
export const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
export const forever = new Promise(() => {});

/** Returns a reply that stays unfinished until its `go` is called. */
export function paused(reply) {
  const step = { ...reply };
  step.until = new Promise((resolve) => (step.go = resolve));
  return step;
}

/**
 * Starts a model server that gives the replies of its script in order. A reply is text, or
 * {reasoning, text, calls, until}, which stays unfinished until that promise settles, or {status}, which is an error.
 */
export async function startModel(models = ['scripted', 'listed']) {
  let script = [];
  let serial = 0;
  const requests = [];
  const server = await listen(async (request, response) => {
    if (request.method !== 'POST') {
      response.writeHead(request.url === '/v1/models' ? 200 : 404, { 'content-type': 'application/json' });
      return response.end(JSON.stringify({ data: models.map((id) => ({ id, context_length: 200_000 })) }));
    }
    requests.push({ path: request.url, key: request.headers.authorization, ...(await json(request)) });
    const next = script.shift() ?? 'The script has ended.';
    const { status, reasoning, text, calls = [], until } = typeof next === 'string' ? { text: next } : next;
    if (status) {
      return response
        .writeHead(status, { 'content-type': 'application/json' })
        .end('{"error": {"message": "Refused."}}');
    }
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const delta = (delta) => send({ choices: [{ index: 0, delta }] });

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    delta({ role: 'assistant', reasoning_content: reasoning });
    text?.match(/.{1,20}/gs).forEach((content) => delta({ content }));
    await until;
    calls.forEach(({ name, args }, index) =>
      delta({ tool_calls: [{ index, id: `call${serial++}`, function: { name, arguments: JSON.stringify(args) } }] }),
    );
    send({
      choices: [{ index: 0, delta: {}, finish_reason: 'stop' }],
      usage: { prompt_tokens: 3000, completion_tokens: 100 },
    });
    response.end('data: [DONE]\n\n');
  });
  return {
    ...server,
    requests,
    will(...replies) {
      script = replies;
      requests.length = 0;
    },
    /** Returns all that the model was last sent. */
    heard: () => (requests.at(-1)?.messages ?? []).map(({ content }) => content).join('\n'),
  };
}
