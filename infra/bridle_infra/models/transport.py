"""Sends a request in its provider's protocol, and reads the reply. It is the hot path of every chunk."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress

import aiohttp

from bridle.errors import Fault
from bridle.messages import AssistantMessage
from bridle.models import ModelRequest
from bridle_infra.models.addressing import headers_of, url_of
from bridle_infra.models.chunks import Chunk
from bridle_infra.models.endpoint import Endpoint
from bridle_infra.models.events import MAX_EVENT_BYTES
from bridle_infra.models.failures import Failure
from bridle_infra.models.google_token import forget_token
from bridle_infra.models.protocols import protocol_of
from bridle_infra.models.wire import post, read_up_to

_STREAM_STARTS = (b"data:", b"event:", b":", b"\x00", BOM_UTF8 + b"data:")  # AWS's frames begin with a zero.

Read = Callable[[aiohttp.ClientResponse], Awaitable[bytes]]


async def stream(
    endpoint: Endpoint, request: ModelRequest, connect_timeout: float, read: Read
) -> AsyncGenerator[list[Chunk], None]:
    """Yields the chunks that arrived together. Closing it early closes the connection."""
    protocol, url = protocol_of(endpoint), url_of(endpoint)
    body = await protocol.body(endpoint, request)
    headers = await headers_of(endpoint, url, body, connect_timeout)
    chunks: list[Chunk] = []
    try:
        async with await post(endpoint.outbound, url, headers, body, connect_timeout) as reply:
            del body
            received = await read(reply)
            if reply.content_type != "text/event-stream" and not received.lstrip().startswith(_STREAM_STARTS):
                received += await read_up_to(reply, MAX_EVENT_BYTES)
                if not received.lstrip().startswith(_STREAM_STARTS):
                    yield [protocol.whole_reply(received)]
                    return
            while True:
                for event in protocol.events(received):
                    if chunk := protocol.chunk(event):
                        chunks.append(chunk)
                    if protocol.ended:
                        break
                if chunks:
                    yield chunks
                    chunks = []
                if protocol.ended or not received:
                    break
                received = await read(reply)
            await _save_connection(reply)
    except Failure as failure:
        failure.hide([headers.get("authorization", "")])
        if failure.fault is Fault.AUTH:
            forget_token(endpoint)
        if chunks:
            yield chunks  # What came before the fault counts, however the bytes were cut.
        if not failure.blames_signatures or (unsigned := _unsigned(request, endpoint)) == request:
            raise
        async with aclosing(stream(endpoint, unsigned, connect_timeout, read)) as again:
            async for chunks in again:
                yield chunks


def _unsigned(request: ModelRequest, endpoint: Endpoint) -> ModelRequest:
    """A signature can be bound to the account and to all that came before it.

    After a summary, a change of tools or a new key, the provider would refuse the thread for good.
    """
    messages = (
        each.replace(origin=None)
        if type(each) is AssistantMessage and each.origin == endpoint.origin
        else each
        for each in request.messages
    )
    return request.replace(messages=tuple(messages))


async def _save_connection(reply: aiohttp.ClientResponse) -> None:
    """A connection is reused only if its response has ended, which may be a packet after the last event."""
    if not reply.content.is_eof():
        with suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                await reply.content.wait_eof()
