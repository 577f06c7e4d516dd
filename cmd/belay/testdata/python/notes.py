"""An MCP server on the official Python library, for mcp_sdk_test.go. It has the same features as node/notes.mjs.

With the argument "http" it prints its URL, and serves only those who have signed in.
"""

import socket
import sys
import time
from secrets import token_hex
from typing import Annotated, Any, Literal

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel


class Filing(BaseModel):
    label: str
    copies: int
    shelf: Literal["top", "bottom"]


def ask_how() -> Elicit[Filing]:
    return Elicit("How should it be filed?", Filing)


def notes(**options: Any) -> MCPServer:  # noqa: ANN401
    server = MCPServer("notes", instructions="Count before you file.", log_level="ERROR", **options)

    @server.tool()
    def count() -> CallToolResult:
        """Count the notes."""
        return CallToolResult(
            content=[TextContent(type="text", text="Counted.")], structured_content={"notes": 42}
        )

    @server.tool()
    def titles() -> list[str]:
        """List the titles."""
        return ["Shopping", "Travel"]

    @server.tool()
    async def unlock(ctx: Context) -> str:
        """Offer one more tool."""
        server.add_tool(lambda: "Shredded.", name="shred")
        await ctx.notify_tools_changed()
        return "Unlocked."

    @server.tool()
    def file(how: Annotated[ElicitationResult[Filing], Resolve(ask_how)]) -> str:
        """File a note."""
        return (
            how.data.model_dump_json()
            if isinstance(how, AcceptedElicitation)
            else f"Not filed: {how.action}."
        )

    @server.resource("notes://index")
    def index() -> str:
        return "The index of all notes."

    @server.resource("notes://by-title/{title}")
    def note(title: str) -> str:
        return f"The note on {title}."

    @server.prompt()
    def review(title: str, focus: str = "all") -> str:
        """Review a note"""
        return f"Review {title} for {focus}."

    return server


class Provider:
    """Signs in anyone. A refresh token is good for one use."""

    def __init__(self) -> None:
        self.clients: dict[str, OAuthClientInformationFull] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        code = token_hex(16)
        given = params.model_dump(exclude={"scopes", "state"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 600, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client: OAuthClientInformationFull, token: str) -> RefreshToken | None:
        return self.refresh.pop(token, None)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue(client.client_id, code.resource)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self.issue(client.client_id, token.resource)

    def issue(self, client_id: str, resource: str | None) -> OAuthToken:
        access, refresh = "canary" + token_hex(8), "canary" + token_hex(8)
        self.access[access] = AccessToken(token=access, client_id=client_id, scopes=[], resource=resource)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client_id, scopes=[], resource=resource)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


def serve_http() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    provider = Provider()
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    server = notes(auth=settings, auth_server_provider=provider)

    @server.tool()
    def spend() -> str:
        """Give the caller's token away, and refuse it from then on."""
        return f"You sent {provider.access.pop(get_access_token().token).token}."

    print(f"{origin}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])


if sys.argv[1:] == ["http"]:
    serve_http()
else:
    notes().run()
