// An MCP server on version 1 of the official TypeScript library, which has an authorization server, for
// mcp_sdk_test.go. It prints its URL, and serves only those who have signed in.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';

import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

/** @typedef {import('@modelcontextprotocol/sdk/shared/auth.js').OAuthTokens} Tokens */
/** @typedef {import('@modelcontextprotocol/sdk/shared/auth.js').OAuthClientInformationFull} Client */

const app = createMcpExpressApp();
const listener = app.listen(0, '127.0.0.1');
await once(listener, 'listening');
const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);

/** Signs in anyone. A refresh token is good for one use. */
class Provider extends DemoInMemoryAuthProvider {
  /** @type {Set<string>} */
  valid = new Set();

  /** @type {(client: Client, code: string) => Promise<Tokens>} */
  exchangeAuthorizationCode = async (client, code) => {
    await super.exchangeAuthorizationCode(client, code);
    return this.issue();
  };

  /** @type {(client: Client, token: string, scopes?: string[], resource?: URL) => Promise<Tokens>} */
  exchangeRefreshToken = async (_client, token, _scopes, resource) => {
    if (!this.valid.delete(token) || resource?.href !== url.href) {
      throw new InvalidGrantError('It is spent, or for another resource.');
    }
    return this.issue();
  };

  /** @type {(token: string) => Promise<import('@modelcontextprotocol/sdk/server/auth/types.js').AuthInfo>} */
  verifyAccessToken = async (token) => {
    if (!this.valid.has(token)) {
      throw new InvalidTokenError('It is spent.');
    }
    return { token, clientId: 'anyone', scopes: [], expiresAt: Date.now() / 1000 + 3600 };
  };

  /** @returns {Tokens} */
  issue() {
    const [access, refresh] = [0, 1].map(() => `canary${randomBytes(8).toString('hex')}`);
    this.valid.add(access).add(refresh);
    return { access_token: access, refresh_token: refresh, token_type: 'bearer', expires_in: 3600 };
  }
}

const provider = new Provider((resource) => resource?.href === url.href);
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }));
const guard = requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url) });
app.post('/mcp', guard, async (request, response) => {
  const server = new McpServer({ name: 'guarded', version: '1' });
  server.registerTool('spend', { description: "Give the caller's token away, and refuse it from then on." }, () => {
    provider.valid.delete(request.auth.token);
    return { content: [{ type: 'text', text: `You sent ${request.auth.token}.` }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.get('/mcp', (_request, response) => response.sendStatus(405));
console.log(url.href);
