"""A scripted Chat Completions server on loopback, which runs in the test's own event loop.

async with Provider() as provider:
    provider.script(Call(("check_email", {"subject": "Hi"})), Say("It looks fine."))
"""

import asyncio
import inspect
import json
import re
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import KW_ONLY, dataclass, field

from aiohttp import web

DONE = b"data: [DONE]\n\n"


@dataclass(frozen=True)
class Say:
    """Streams `text` word by word, or a list piece by piece, `pace` seconds apart.

    After `hold_after` pieces it waits for the event `hold`. After `cut_after` it drops the connection.
    `usage` is True for a count of its own, False for none, or the object to send.
    """

    text: str | list[str]
    _: KW_ONLY
    pace: float = 0.0
    hold: asyncio.Event | None = None
    hold_after: int = 1
    cut_after: int | None = None
    finish: str = "stop"
    usage: bool | dict = True

    def deltas(self):
        pieces = re.findall(r"\S+\s*|\s+", self.text) if isinstance(self.text, str) else self.text
        return [{"content": piece} for piece in pieces]


class Call:
    """Calls tools, each `(name, arguments)`. Arguments given as a string are sent as they are."""

    pace, hold, cut_after, usage = 0.0, None, None, True

    def __init__(self, *calls, text="", finish="tool_calls"):
        self.calls, self.text, self.finish = calls, text, finish

    def encoded(self):
        return [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in self.calls]

    def deltas(self):
        deltas = Say(self.text).deltas()
        for index, (name, text) in enumerate(self.encoded()):
            opening = {"index": index, "id": f"call_{index}", "type": "function", "function": {"name": name}}
            halves = [text[: len(text) // 2], text[len(text) // 2 :]]
            fragments = [opening, *({"index": index, "function": {"arguments": half}} for half in halves)]
            deltas += [{"tool_calls": [fragment]} for fragment in fragments]
        return deltas


@dataclass(frozen=True)
class Fail:
    """An HTTP error. `body` is JSON, or a string to send as it is."""

    status: int
    _: KW_ONLY
    retry_after: float | str | None = None
    body: dict | list | str | None = None
    headers: dict = field(default_factory=dict)


class Raw:
    """A 200 with these frames, `pace` seconds apart, which then does `then`: "end", "cut" or "hang".

    Bytes are sent as they are, a dict as one event, and an `asyncio.Event` is waited for.
    """

    def __init__(self, *frames, content_type="text/event-stream", pace=0.0, then="end"):
        self.frames, self.content_type, self.pace, self.then = frames, content_type, pace, then


@dataclass
class Request:
    """`closed_early` is set if the client hangs up before the reply's end. `peer` names the connection."""

    path: str
    headers: dict
    raw: bytes
    peer: tuple
    closed_early: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def body(self):
        return json.loads(self.raw)


def without_notes(content):
    """A message as the model got it, less the lines that layers put before it, such as the time."""
    return re.sub(r"\A(\[[^\n]*\]\n+)+", "", content)


def chunk(delta=None, finish=None):
    choice = {"index": 0, "delta": delta or {}, "finish_reason": finish}
    return {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "choices": [choice]}


def event(data):
    return b"data: %b\n\n" % json.dumps(data).encode()


class ScriptedServer(ABC):
    """Answers each request with a step. Subclasses turn `Say` and `Call` into their protocol's frames.

    `respond`, if set, is a function or coroutine function from a request's body to its step, and
    takes the place of the scripts. A step may also be a plain string.
    """

    def __init__(self, tls=None):
        self._tls = tls
        self.requests = []
        self.respond = None
        self._steps, self._side_steps = deque(), deque()

    def script(self, *steps):
        """Queue one step for each call that offers tools. An empty queue answers "Done."."""
        self._steps.extend(steps)

    def script_side(self, *steps):
        """The same for calls without tools."""
        self._side_steps.extend(steps)

    async def __aenter__(self):
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True, access_log=None), shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()
        self.port = self._runner.addresses[0][1]
        self.host = f"127.0.0.1:{self.port}"
        self.root = f"{'https' if self._tls else 'http'}://{self.host}"
        self.url = f"{self.root}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def refusal(self, request):
        """A step that takes the script's place, for a request that the real service would not answer."""
        return

    @abstractmethod
    def frames(self, step, request): ...

    async def _handle(self, http):
        request = Request(http.raw_path, http.headers, await http.content.read(), http.protocol.peername)
        self.requests.append(request)
        try:
            step = self.refusal(request) or await self._next_step(request.body)
            if isinstance(step, Fail):
                return _error(step)
            return await _send(step if isinstance(step, Raw) else self.frames(step, request), http)
        except (asyncio.CancelledError, ConnectionError):
            request.closed_early.set()
            raise asyncio.CancelledError from None

    async def _next_step(self, body):
        steps = self._steps if body.get("tools") or body.get("toolConfig") else self._side_steps
        step = self.respond(body) if self.respond else steps.popleft() if steps else "Done."
        step = await step if inspect.isawaitable(step) else step
        return Say(step) if isinstance(step, str) else step


class Provider(ScriptedServer):
    """`url` is the base_url to save, and `host` the entry for the allowed private hosts."""

    def refusal(self, request):
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return Fail(404, body={"error": {"message": "Unknown request URL."}})
        if not _calls_and_results_pair(request.body["messages"]):
            return Fail(400, body={"error": {"message": "Each tool call needs one tool message after it."}})
        return None

    def frames(self, step, request):
        pieces = [chunk(delta) for delta in step.deltas()]
        usage = {"prompt_tokens": len(request.raw) // 4, "completion_tokens": len(pieces)}
        report = [{"choices": [], "usage": usage if step.usage is True else step.usage}] if step.usage else []
        ending = b"".join(map(event, [chunk(finish=step.finish), *report])) + DONE
        return staged(step, [chunk({"role": "assistant", "content": ""})], pieces, [ending])


def staged(step, opening, pieces, ending, **options):
    """The frames of a reply, held and cut where `step` says."""
    pieces = pieces[: step.cut_after]
    if step.hold:
        pieces.insert(step.hold_after, step.hold)
    if step.cut_after is not None:
        return Raw(*opening, *pieces, pace=step.pace, then="cut", **options)
    return Raw(*opening, *pieces, *ending, pace=step.pace, **options)


def _calls_and_results_pair(messages):
    unanswered = []
    for message in messages:
        if message["role"] != "tool":
            if unanswered:
                return False
            unanswered = [call["id"] for call in message.get("tool_calls", ())]
        elif message["tool_call_id"] in unanswered:
            unanswered.remove(message["tool_call_id"])
        else:
            return False
    return not unanswered


def _error(step):
    headers = step.headers | ({} if step.retry_after is None else {"Retry-After": str(step.retry_after)})
    body = {"error": {"message": "A scripted failure."}} if step.body is None else step.body
    if isinstance(body, str):
        return web.Response(status=step.status, text=body, headers=headers)
    return web.json_response(body, status=step.status, headers=headers)


async def _send(raw, http):
    response = web.StreamResponse(headers={"Content-Type": raw.content_type})
    await response.prepare(http)
    for at, frame in enumerate(raw.frames):
        if isinstance(frame, asyncio.Event):
            await frame.wait()
            continue
        if at:
            await asyncio.sleep(raw.pace)
        await response.write(frame if isinstance(frame, bytes) else event(frame))
    if raw.then == "hang":
        await asyncio.Event().wait()
    if raw.then == "cut":
        await asyncio.sleep(0.02)  # So that the client has read what came before.
        http.transport.close()
    else:
        await response.write_eof()
    return response
