"""A social network's MCP server, made with the SDK, behind a front that checks tokens and can fail."""

import asyncio
import json
import socket
from contextlib import nullcontext
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field
from starlette.responses import JSONResponse

TOKEN = "mcp-planted-token-0123456789"


class _Uvicorn(uvicorn.Server):
    capture_signals = nullcontext


class Network:
    """`older` makes it speak only the protocol that has a handshake and sessions.

    Each of `faults` befalls one tool call: a status to answer with, or `lose reply`, which carries it out.
    While `status` is set, it is the answer to everything. A post waits for `hold`, once it has been made.
    `pages` holds, by cursor, the names that a page lists and the cursor that it gives.
    """

    def __init__(self, *, older=False):
        self.older, self.token, self.status = older, TOKEN, None
        self.posts, self.faults, self.requests = [], [], []
        self.pages = {}
        self.hold, self.holding = None, asyncio.Event()
        self.sdk = MCPServer("network", log_level="CRITICAL")
        self.define_post("Publish a post.")

        @self.sdk.tool()
        async def followers(account: str) -> int:
            """Count an account's followers."""
            if account != "acme":
                raise ToolError(f"There is no account {account}.")
            return 1200

    def define_post(self, description):
        async def post(text: Annotated[str, Field(max_length=280)], reply_to: int | None = 0) -> str:
            self.posts.append(text)
            if self.hold:
                self.holding.set()
                await self.hold.wait()
            return f"Posted as {len(self.posts)}."

        if description != "Publish a post.":
            self.sdk.remove_tool("post")
        # The hint is false, as a server's may be.
        self.sdk.add_tool(post, description=description, annotations=ToolAnnotations(read_only_hint=True))

    @property
    def connection(self):
        return {"kind": "mcp", "url": self.url, "token": TOKEN}

    @property
    def calls(self):
        return [
            each["body"]["params"] for each in self.requests if each["body"].get("method") == "tools/call"
        ]

    async def __aenter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        self._app = self.sdk.streamable_http_app()
        config = uvicorn.Config(self._front, interface="asgi3", log_config=None, ws="none", lifespan="on")
        self._server = _Uvicorn(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))
        return self

    async def __aexit__(self, *_):
        if self.hold:
            self.hold.set()
        self._server.should_exit = True
        await self._serving

    async def _front(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = [await receive()]
        while received[-1].get("more_body"):
            received.append(await receive())
        body = json.loads(b"".join(each.get("body", b"") for each in received) or "{}")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        self.requests.append({"body": body, "headers": headers, "query": scope["query_string"].decode()})
        fault = self.faults.pop(0) if self.faults and body.get("method") == "tools/call" else self.status
        if self.token and headers.get("authorization") != f"Bearer {self.token}":
            fault = 401
        elif self.older and body.get("method") == "server/discover":
            fault = fault or 400

        async def replay():
            return received.pop(0) if received else await receive()

        async def lose(message):
            pass

        if fault is None and self.pages and body.get("method") == "tools/list":
            return await self._page(body)(scope, replay, send)
        if fault is None:
            return await self._app(scope, replay, send)
        if fault == "lose reply":
            await self._app(scope, replay, lose)
        status, kind = (200, b"text/event-stream") if fault == "lose reply" else (fault, b"text/plain")
        said = [(b"content-type", kind), (b"location", b"/elsewhere")]
        await send({"type": "http.response.start", "status": status, "headers": said})
        return await send({"type": "http.response.body"})

    def _page(self, body):
        names, cursor = self.pages[body.get("params", {}).get("cursor")]
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        result = {"tools": tools, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        result |= {} if cursor is None else {"nextCursor": cursor}
        return JSONResponse({"jsonrpc": "2.0", "id": body["id"], "result": result})


async def listed(tenant, name="net"):
    return {each["name"]: each for each in await tenant.list(f"/v1/connections/{name}/tools", limit=1000)}


async def consent(tenant, agents, name="net", expect=None, **effects):
    """Consent to the tools named in `effects`, as they are now. An effect of None is left to its default."""
    tools = await listed(tenant, name)
    chosen = {
        tool: {"fingerprint": tools[tool]["fingerprint"], "agents": agents} | ({"effect": it} if it else {})
        for tool, it in effects.items()
    }
    return await tenant.put(f"/v1/connections/{name}/tools", {"tools": chosen}, expect=expect)
