// An MCP server on the official TypeScript library, for mcp_sdk_test.go. It has the same features as python/notes.py.
// With the argument "newest" it refuses the protocol that opens with initialize.
import process from 'node:process';

import { McpServer, ResourceTemplate, inputRequired } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

/**
 * @param {string} text
 * @param {Record<string, unknown>} [structuredContent]
 * @returns {import('@modelcontextprotocol/server').CallToolResult}
 */
const say = (text, structuredContent) => ({ content: [{ type: 'text', text }], structuredContent });

/** @returns {McpServer} */
function notes() {
  const server = new McpServer({ name: 'notes', version: '1' }, { instructions: 'Count before you file.' });
  server.registerTool('count', { description: 'Count the notes.' }, () => say('Counted.', { notes: 42 }));
  const titles = { titles: ['Shopping', 'Travel'] };
  server.registerTool('titles', { description: 'List the titles.' }, () => say(JSON.stringify(titles), titles));
  server.registerTool('unlock', { description: 'Offer one more tool.' }, () => {
    server.registerTool('shred', {}, () => say('Shredded.'));
    return say('Unlocked.');
  });
  server.registerTool('file', { description: 'File a note.' }, (ctx) => {
    const how = ctx.mcpReq.inputResponses?.how;
    if (how) {
      const { label, copies, shelf } = how.content ?? {};
      return say(how.action === 'accept' ? JSON.stringify({ label, copies, shelf }) : `Not filed: ${how.action}.`);
    }
    const requestedSchema = z.object({ label: z.string(), copies: z.int(), shelf: z.enum(['top', 'bottom']) });
    const ask = inputRequired.elicit({ message: 'How should it be filed?', requestedSchema });
    return inputRequired({ inputRequests: { how: ask } });
  });

  server.registerResource('index', 'notes://index', {}, (uri) => ({
    contents: [{ uri: uri.href, text: 'The index of all notes.' }],
  }));
  const template = new ResourceTemplate('notes://by-title/{title}', { list: undefined });
  server.registerResource('note', template, {}, (uri, { title }) => ({
    contents: [{ uri: uri.href, text: `The note on ${title}.` }],
  }));

  const argsSchema = z.object({ title: z.string(), focus: z.string().optional() });
  server.registerPrompt('review', { description: 'Review a note', argsSchema }, ({ title, focus }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Review ${title} for ${focus ?? 'all'}.` } }],
  }));
  return server;
}

serveStdio(notes, { legacy: process.argv[2] === 'newest' ? 'reject' : 'serve' });
