"""Steps as they are stored: beside the last journal line of their commit, so that they add no row.

A request to a model is kept as references. A message that the journal holds is its line's number. All else,
such as instructions, tools and a message as a layer rewrote it, is stored once under its digest.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import pairwise
from operator import itemgetter
from typing import Any, Literal, cast

import msgspec
from msgspec import Struct
from sqlalchemy import Text as SqlText
from sqlalchemy import bindparam, exists, func, select

from bridle.entries import Entry
from bridle.messages import AssistantMessage, Message, Text, ToolResult, UserMessage, Value
from bridle.models import ModelRequest
from bridle.text import clean_json
from bridle.tracing import Change, Ending, Kind, Trace
from bridle_infra.database.columns import Id, among, pairs
from bridle_infra.database.engine import Conflict, patiently
from bridle_infra.database.tables import journal, threads
from bridle_infra.database.trace_tables import shown
from bridle_infra.store.records import RunRecord
from bridle_infra.store.scope import Scope, Scoped, owned
from bridle_infra.store.step_packing import deflate, inflate

MESSAGE_TYPES = (UserMessage, AssistantMessage, ToolResult)

_MOST_REMEMBERED = 4096
_LONGEST_NOTE = 200  # What a layer may put after the start of a result, for the start to count as kept.


class StoredRequest(Struct, frozen=True, array_like=True):
    """Each of `messages` is a digest, or the first and last line of a stretch whose messages were all sent.

    The run had loaded the thread from line `since`.
    """

    model: str | None
    prompt: str
    since: int
    messages: list[str | tuple[int, int]]


class StoredStep(Struct, frozen=True, array_like=True):
    """Fields are stored by position, so a new one goes last."""

    kind: Kind
    started_us: int
    duration_us: int
    agent: str
    subject: str | None
    changes: list[Change]
    requests: list[StoredRequest] = []
    tool: str | None = None
    ending: Ending = "done"
    ended_by: str | None = None
    error: str | None = None
    summary_id: str | None = None

    def packed(self) -> list[Any]:
        """Without the defaults at its end."""
        fields = list(msgspec.structs.astuple(self))
        for default in _DEFAULTS:
            if fields[-1] != default:
                break
            fields.pop()
        return fields


_DEFAULTS = msgspec.structs.astuple(StoredStep("input", 0, 0, "", None, []))[:5:-1]  # From the last.


class Prompt(Value, frozen=True):
    """The digests of a request's instructions and of each tool."""

    instructions: str
    tools: list[str]


class Seen(Value, frozen=True):
    """A message as a model was shown it. Its text follows the first `kept` characters of the stored one."""

    id: str
    role: Literal["user", "assistant", "tool"]
    text: str
    notes: tuple[str, ...] = ()
    images: int = 0
    tool_calls: tuple[dict[str, Any], ...] = ()
    kept: int = 0

    @classmethod
    def of(cls, message: Message) -> "Seen":
        if isinstance(message, UserMessage):
            texts = [part.text for part in message.content if type(part) is Text]
            return cls(message.id, "user", "\n".join(texts), message.notes, len(message.content) - len(texts))
        if isinstance(message, ToolResult):
            return cls(message.id, "tool", message.text, message.notes)
        calls = [
            {"call_id": each.id, "tool": each.name, "arguments": each.arguments} for each in message.calls
        ]
        return cls(message.id, "assistant", message.text, tool_calls=tuple(calls))


_THREAD = bindparam("thread", type_=Id)
_given, _other = pairs("bodies"), shown.alias("other")
_KNOWN = (
    select(func.count())
    .where(owned(_other), _other.c.thread_id == _THREAD, _other.c.digest == _given.c.key)
    .correlate(_given)
    .scalar_subquery()
)
_NEW = select(bindparam("tenant", type_=SqlText), _THREAD, _given.c.key, _given.c.value).where(_KNOWN == 0)
_SAVE_SHARED = shown.insert().from_select(shown.c.keys(), _NEW)
_SAVE = shown.insert().from_select(
    shown.c.keys(), _NEW.where(exists().where(owned(threads), threads.c.id == _THREAD))
)
_BODIES = select(shown.c.digest, shown.c.body).where(
    owned(shown, thread_id="thread"), among(shown.c.digest, "digests")
)
_STEPS = (
    select(journal.c.steps)
    .where(owned(journal, thread_id="thread"), journal.c.seq.between(bindparam("first"), bindparam("last")))
    .where(journal.c.steps.is_not(None))
    .order_by(journal.c.seq)
)

_encode = msgspec.json.Encoder().encode
_decode_steps = msgspec.json.Decoder(list[StoredStep]).decode

# What this process knows to be stored, so that most steps write nothing but their line.
_prompts: dict[tuple[object, ...], tuple[str, object]] = {}
_messages: dict[tuple[str, str], None] = {}


async def pack(
    scope: Scope, run: RunRecord, traces: Sequence[Trace], lines: Sequence[tuple[int, Entry]]
) -> bytes:
    """The value of `journal.steps`, once all that it refers to is stored. `lines` are those loaded."""
    steps = []
    for trace in traces:
        requests: list[StoredRequest] = []
        for request in trace.requests:
            prompt = await _prompt(scope, run.thread_id if run.output_schema else "", request)
            messages = await _references(scope, run.thread_id, request.messages, lines)
            if (stored := StoredRequest(request.model, prompt, lines[0][0], messages)) not in requests:
                requests.append(stored)
        step = (trace.kind, trace.started_us, trace.duration_us, trace.agent, trace.subject, trace.changes)
        ending = (trace.ending, trace.ended_by, trace.error, trace.summary_id)
        steps.append(StoredStep(*step, requests, trace.tool, *ending).packed())
    return deflate(_encode(steps))


async def _prompt(scope: Scope, thread_id: str, request: ModelRequest) -> str:
    """Instructions that hold a request's own schema belong to `thread_id`, and are deleted with it."""
    bodies: dict[str, str] = {}
    instructions = _add(bodies, request.instructions)
    key = (scope.tenant_id, thread_id, instructions, *map(id, request.tools))
    if known := _prompts.get(key):
        return known[0]
    if thread_id:
        await _save(scope, thread_id, {instructions: bodies.pop(instructions)})
    digest = _add(bodies, Prompt(instructions, [_add(bodies, spec) for spec in request.tools]))
    await _save(scope, "", bodies)
    _remember(_prompts, key, (digest, request.tools))  # While it holds the tools, nothing else has their ids.
    return digest


async def _references(
    scope: Scope, thread_id: str, messages: tuple[Message, ...], lines: Sequence[tuple[int, Entry]]
) -> list[str | tuple[int, int]]:
    held = [line for line in lines if isinstance(line[1], MESSAGE_TYPES)][: len(messages)]
    if held and messages == tuple(map(itemgetter(1), held)):  # As at most steps. The reply comes after them.
        return [(held[0][0], held[-1][0])]
    places = {entry.id: at for at, (_, entry) in enumerate(lines) if isinstance(entry, MESSAGE_TYPES)}
    following = dict(pairwise(places.values()))
    references: list[Any] = []
    bodies: dict[str, str] = {}
    last = -1  # The place of the message before, if it was sent as it is stored.
    for message in messages:
        at = places.get(message.id, -1)
        seq, original = lines[at]
        if message is not original and message != original:
            references.append(_add(bodies, _as_seen(message, cast(Message, original) if at >= 0 else None)))
            at = -1
        elif following.get(last) == at:
            references[-1] = (references[-1][0], seq)
        else:
            references.append((seq, seq))
        last = at
    if new := {digest: body for digest, body in bodies.items() if (thread_id, digest) not in _messages}:
        await _save(scope, thread_id, new)
        for digest in new:
            _remember(_messages, (thread_id, digest), None)
    return references


def _as_seen(message: Message, original: Message | None) -> Seen:
    seen = Seen.of(message)
    kept = len(seen.text) - _LONGEST_NOTE
    if kept > 0 and original and Seen.of(original).text.startswith(seen.text[:kept]):
        return seen.replace(text=seen.text[kept:], kept=kept)
    return seen


def _add(bodies: dict[str, str], value: object) -> str:
    try:
        body = _encode(value)
    except UnicodeEncodeError:  # A layer's own text has passed no boundary.
        body = _encode(clean_json(msgspec.to_builtins(value)))
    digest = urlsafe_b64encode(blake2b(body, digest_size=12).digest()).decode()
    bodies[digest] = body.decode()
    return digest


async def _save(scope: Scope, thread_id: str, bodies: dict[str, str]) -> None:
    statement = _SAVE if thread_id else _SAVE_SHARED
    while True:
        with suppress(Conflict):  # Another run has just stored one of them, which the next try skips.
            await patiently(lambda: scope.whole.write(statement, thread=thread_id, bodies=bodies))
            return


def _remember(known: dict[Any, Any], key: object, value: object) -> None:
    if len(known) >= _MOST_REMEMBERED:
        known.clear()
    known[key] = value


class Traces(Scoped):
    async def steps(self, thread_id: str, first: int, last: int) -> list[StoredStep]:
        rows = await self._scope.read(_STEPS, thread=thread_id, first=first, last=last)
        return [step for row in rows for step in _decode_steps(inflate(row["steps"]))]

    async def bodies(self, digests: Iterable[str], thread_id: str = "") -> dict[str, str]:
        rows = await self._scope.read(_BODIES, thread=thread_id, digests=list(set(digests)))
        return {row["digest"]: row["body"] for row in rows}
