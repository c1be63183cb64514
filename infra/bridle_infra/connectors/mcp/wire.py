"""Carries the SDK's requests through the outbound guard, and notes how far a tool call got."""

from collections.abc import AsyncIterator

import aiohttp
import httpx2
import msgspec
from yarl import URL

from bridle import ToolError
from bridle_infra.connectors.json_api import NEVER_CONNECTED
from bridle_infra.connectors.mcp.connection import McpConnection
from bridle_infra.outbound import DestinationRefused, Outbound
from bridle_infra.retry_after import retry_after

MOST_BYTES = 4 << 20
_MOST_REQUESTS = 100
_TIMEOUT = aiohttp.ClientTimeout(connect=10)
_GOODBYE_TIMEOUT = aiohttp.ClientTimeout(total=2)
_REQUEST_HEADERS = ("content-type", "accept", "last-event-id")
_REPLY_HEADERS = ("content-type", "mcp-session-id")


class Wire(httpx2.AsyncBaseTransport):
    """One session's transport. Whatever URL the SDK names, it goes to the connection's, with no redirect.

    The SDK turns most failures into one error, so the cause is kept in `failure`. `call_arrived` says that
    the server may have acted on a `tools/call`.
    """

    def __init__(self, connection: McpConnection, outbound: Outbound) -> None:
        self.failure: ToolError | None = None
        self.call_arrived = False
        self._outbound = outbound
        self._bytes = self._requests = 0
        secrets = connection.secrets()
        self._url = URL(connection.url + "?" + secrets.get("query", "").removeprefix("?"))
        self._login = {}
        if token := secrets.get("token"):
            bearer = {"Authorization": f"Bearer {token.removeprefix('Bearer ')}"}
            self._login = {connection.token_header: token} if connection.token_header else bearer

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)  # That stream is for a server's own requests, which get nothing.
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            raise self._failed(ToolError(f"The MCP server took more than {_MOST_REQUESTS} requests."))
        method = msgspec.json.decode(request.content).get("method") if request.method == "POST" else None
        reply = await self._send(request, is_call=method == "tools/call")
        # An older server may refuse the newer greeting in any way, and the SDK then tries the older one.
        if (method != "server/discover" or reply.status == 401) and (refusal := _refusal(reply)):
            reply.close()
            raise self._failed(refusal)
        headers = {name: reply.headers[name] for name in _REPLY_HEADERS if name in reply.headers}
        return httpx2.Response(reply.status, headers=headers, stream=_Body(self, reply))

    def count(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > MOST_BYTES:
            raise self._failed(ToolError(f"The MCP server sent more than {MOST_BYTES >> 20} MB."))

    def broke(self, error: Exception) -> httpx2.TransportError:
        """aiohttp's errors hold the URL and the headers, so only their types are passed on."""
        problem = f"No whole reply came from the MCP server ({type(error).__name__})."
        return self._failed(ToolError(problem, transient=True))

    async def _send(self, request: httpx2.Request, *, is_call: bool) -> aiohttp.ClientResponse:
        headers = {
            name: value
            for name, value in request.headers.items()
            if name in _REQUEST_HEADERS or name.startswith("mcp-")
        }
        self.call_arrived |= is_call
        try:
            reply = await self._outbound.http.request(
                request.method,
                self._url,
                data=request.content or None,
                headers=headers | self._login,
                allow_redirects=False,
                timeout=_GOODBYE_TIMEOUT if request.method == "DELETE" else _TIMEOUT,
            )
        except (DestinationRefused, *NEVER_CONNECTED) as error:
            self.call_arrived &= not is_call
            raise self._failed(_unreached(error)) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self.broke(error) from None
        if is_call and 400 <= reply.status < 500:
            self.call_arrived = False
        return reply

    def _failed(self, failure: ToolError) -> httpx2.TransportError:
        self.failure = self.failure or failure
        return httpx2.TransportError(failure.message)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, wire: Wire, reply: aiohttp.ClientResponse) -> None:
        self._wire, self._reply = wire, reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._reply.content.iter_any():
                self._wire.count(chunk)
                yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._wire.broke(error) from None

    async def aclose(self) -> None:
        self._reply.release()


def _unreached(error: Exception) -> ToolError:
    if isinstance(error, DestinationRefused):
        return ToolError(str(error))
    if isinstance(error, aiohttp.ClientSSLError):
        return ToolError("The TLS certificate or handshake of the MCP server is not valid.")
    return ToolError(f"The MCP server could not be reached ({type(error).__name__}).", transient=True)


def _refusal(reply: aiohttp.ClientResponse) -> ToolError | None:
    """Other failures are left to the SDK, which reads the reason from their bodies."""
    answered = f"The MCP server answered {reply.status}"
    if 300 <= reply.status < 400:
        return ToolError(
            f"{answered}, a redirect, which credentials do not follow. An owner should save the connection "
            "with its final URL, which may differ only by a slash at its end."
        )
    if reply.status in (401, 403):
        return ToolError(
            f"{answered}: the token is missing, expired or revoked, or lacks the right. Trying again will "
            "not help. An owner should save the connection with a new `token`."
        )
    if reply.status == 404 and "mcp-session-id" in reply.request_info.headers:
        # As after the server's restart. Another attempt starts a new session, as the protocol asks.
        return ToolError(f"{answered}: it has ended the session.", transient=True)
    if reply.status in (408, 429) or reply.status >= 500:
        return ToolError(f"{answered}.", transient=True, retry_after=retry_after(reply.headers))
    return None
