"""Lists and calls a server's tools with the official SDK, in a session that lasts for one operation."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import httpx2
import mcp_types as types
import msgspec
from mcp import Client, ClientSession, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from bridle import OutcomeUnknown, StalePlan, ToolError
from bridle.text import clean
from bridle_infra.connectors.mcp.connection import McpConnection
from bridle_infra.connectors.mcp.definitions import Definition
from bridle_infra.connectors.mcp.wire import MOST_BYTES, Wire
from bridle_infra.models.redaction import without_secrets
from bridle_infra.outbound import Outbound

T = TypeVar("T")

_LIST_SECONDS, _CALL_SECONDS = 20, 80
_MOST_TOOLS = 1000
_LONGEST_DESCRIPTION, _LONGEST_RESULT, _LONGEST_ERROR = 2000, 100_000, 2000
_SHORTEST_SECRET = 8
# A query's other values may be plain words, which must not vanish from definitions and results.
_NAMES_A_KEY = re.compile("key|token|secret|pass|auth|sig", re.IGNORECASE)
_FINGERPRINTED = {"name", "title", "description", "input_schema", "output_schema", "annotations"}
_BRIDLE = types.Implementation(name="Bridle", version="0.1")

# They log session ids and what servers send. Every failure reaches the caller anyway.
for _logger in ("mcp", "client", "httpx2"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL + 1)


class McpServer:
    """It raises `ToolError` when no tool ran, and `OutcomeUnknown` when one may have."""

    def __init__(self, connection: McpConnection, outbound: Outbound) -> None:
        self._connection, self._outbound = connection, outbound
        secrets = connection.secrets()
        parts = (value for name, value in parse_qsl(secrets.get("query", "")) if _NAMES_A_KEY.search(name))
        self._secrets = [each for each in (*secrets.values(), *parts) if len(each) >= _SHORTEST_SECRET]

    async def tools(self) -> dict[str, Definition]:
        async def define(session: ClientSession) -> dict[str, Definition]:
            return {tool.name: self._definition(tool) for tool in await _listed(session)}

        return await self._in_session(define, _LIST_SECONDS)

    async def confirm(self, definition: Definition) -> None:
        """Raise `StalePlan` unless the server still defines the tool in this way."""
        await self._in_session(lambda session: _confirm(session, definition), _LIST_SECONDS)

    async def call(self, definition: Definition, arguments: dict[str, Any]) -> str:
        """Confirm the definition and call the tool, once."""

        async def call(session: ClientSession) -> object:
            await _confirm(session, definition)
            # The session's own method: the client's repeats a call whose server asks for more.
            return await session.call_tool(definition.name, arguments, allow_input_required=True)

        result = await self._in_session(call, _CALL_SECONDS)
        if not isinstance(result, types.CallToolResult):
            raise ToolError(
                "The tool stopped to ask for a person's input, a model or files. Bridle gives a server none."
            )
        if result.is_error:
            raise ToolError(f"The tool reported an error: {self._shown(_text(result), _LONGEST_ERROR)}")
        return self._shown(_text(result), _LONGEST_RESULT)

    async def _in_session(self, work: Callable[[ClientSession], Awaitable[T]], seconds: float) -> T:
        wire, done = Wire(self._connection, self._outbound), list[T]()
        http = httpx2.AsyncClient(transport=wire, trust_env=False)
        transport = streamable_http_client(
            self._connection.url,
            http_client=http,
            max_sse_event_size=MOST_BYTES,
            keep_open_on_network_error=True,
        )
        # With no callbacks it declares no sampling, elicitation or roots, and refuses requests for them.
        # It would check results with the server's own patterns, on the event loop and with no time limit.
        client = Client(transport, client_info=_BRIDLE, cache=None, validate_tool_results=False)
        failure = None
        try:
            async with asyncio.timeout(seconds), http, client:
                try:
                    done.append(await work(client.session))
                except Exception as error:  # Judged before the goodbye, which may fail in its own way.
                    failure = self._explained(error, wire)
        except Exception as error:
            failure = failure or self._explained(error, wire)
        if done:
            return done[0]
        assert failure
        raise failure

    def _explained(self, error: BaseException, wire: Wire) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ToolError):
            return error
        if isinstance(error, MCPError):
            said = without_secrets(error.message, self._secrets).rstrip(".")
            if error.code == types.INVALID_PARAMS:
                return ToolError(f"The MCP server refused the request: {said}.")
            failure = ToolError(f"The exchange with the MCP server failed: {said}.")
        elif isinstance(error, TimeoutError):
            failure = ToolError("The MCP server did not answer in time.", transient=True)
        else:
            failure = ToolError(f"The server's reply does not follow MCP ({type(error).__name__}).")
        if wire.call_arrived:
            failure = wire.failure or failure
            return OutcomeUnknown(failure.message, transient=failure.transient)
        hint = " Check that the connection's URL is a streamable HTTP endpoint, often ending in /mcp."
        return wire.failure or ToolError(failure.message + hint, transient=failure.transient)

    def _definition(self, tool: types.Tool) -> Definition:
        return Definition(
            name=tool.name,
            description=self._shown(tool.description or tool.title or "", _LONGEST_DESCRIPTION).strip(),
            parameters=self._hidden(msgspec.json.encode(tool.input_schema).decode()),
            fingerprint=_fingerprint(tool),
        )

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def _shown(self, text: str, most: int) -> str:
        text = self._hidden(clean(text))
        return text if len(text) <= most else f"{text[:most]}\n[Cut at {most:,} of {len(text):,} characters.]"


async def _listed(session: ClientSession) -> list[types.Tool]:
    page = await session.list_tools()
    tools = list(page.tools)
    # Since 2026-07-28 an empty cursor is one like any other. Older servers end their lists with it.
    ends = (None,) if session.protocol_version in MODERN_PROTOCOL_VERSIONS else (None, "")
    while page.next_cursor not in ends and len(tools) <= _MOST_TOOLS:
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=page.next_cursor))
        tools += page.tools
    if len(tools) > _MOST_TOOLS:
        raise ToolError(f"The MCP server lists more than {_MOST_TOOLS:,} tools.")
    return tools


async def _confirm(session: ClientSession, definition: Definition) -> None:
    found = {_fingerprint(tool) for tool in await _listed(session) if tool.name == definition.name}
    if found != {definition.fingerprint}:
        raise StalePlan(
            f"The MCP server has {'changed' if found else 'removed'} its tool {definition.name} since an "
            "owner consented to it, so it did not run. An owner reviews it at /v1/connections/{name}/tools."
        )


def _fingerprint(tool: types.Tool) -> str:
    said = tool.model_dump(mode="json", by_alias=True, include=_FINGERPRINTED, exclude_none=True)
    return sha256(msgspec.json.encode(said, order="sorted")).hexdigest()


def _text(result: types.CallToolResult) -> str:
    text = "\n".join(map(_part, result.content))
    if result.structured_content is not None:
        structured = msgspec.json.encode(result.structured_content).decode()
        # A server should repeat its structured result as text, but some give only a caption.
        if not text or len(structured) > 2 * len(text) + len('{"result":""}'):
            return f"{text}\n{structured}".lstrip()
    return text or "It gave no content."


def _part(content: types.ContentBlock) -> str:
    match content:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{content.name}: {content.uri}"
    return f"[Content of the type {content.type} was left out.]"
