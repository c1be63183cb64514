"""Finding the thread that a client means, and acting on it through the native routes' own functions."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from bridle import AssistantMessage, UserMessage
from bridle.entries import Asked, Rewound, Surfaced
from bridle.ids import ID_PATTERN
from bridle_infra.store.bookmarks import Bookmark
from bridle_infra.store.idempotency import Makings
from bridle_infra.store.records import RunRecord
from bridle_infra.store.scope import Paging
from bridle_infra.store.threads import Line
from bridle_services.api.approvals.routes import decide_approval
from bridle_services.api.approvals.schemas import NewDecision
from bridle_services.api.auth import Caller
from bridle_services.api.problems import Problem
from bridle_services.api.protocols.history import Part, Said, as_new_run, quoted
from bridle_services.api.questions.routes import answer_question
from bridle_services.api.questions.schemas import NewAnswer
from bridle_services.api.rewinding.rewinding import rewind
from bridle_services.api.runs.accepting import Accepted, accept
from bridle_services.api.runs.following import CANCEL_WAIT_SECONDS, settled
from bridle_services.api.runs.schemas import NewRun
from bridle_services.api.threads.routes import find_thread
from bridle_services.worker.children import cancel, pending_in_family

_THREAD_ID = re.compile(f"thr_{ID_PATTERN}")
_MOST_REPLACED = 10_000

Responses = dict[str, NewDecision | NewAnswer | None]


@dataclass
class Turn:
    """The run to show, `after` a journal line. `bookmarks` are to point at it, and True marks a new one."""

    run: RunRecord
    after: int = 0
    fresh: bool = False
    bookmarks: dict[str, bool] = field(default_factory=dict)
    answered: Collection[str] = ()

    @classmethod
    def of(cls, accepted: Accepted, bookmarks: dict[str, bool] | None = None) -> Self:
        run, joined, fresh = accepted
        return cls(run, (run.last_seq or 0) if joined and run.busy else 0, fresh, bookmarks or {})


async def token_for(caller: Caller, user: str | None, *names: Any) -> str:
    """The tenant is in every row's key, and the person is in here, so no name reaches another's thread."""
    person = [caller.user, caller.name_user(user)]
    return (await (await caller.config()).keys.get()).bookmark(msgspec.json.encode([*person, *names]))


async def written_since(caller: Caller, run: RunRecord) -> list[Line] | None:
    """What people wrote to a run and after it. None if the run has been replaced, so that no thread fits."""
    written, kept = await _written(caller, run.thread_id, run.first_seq - 1) if run.first_seq else ([], [])
    was_there, is_there = (any(line.run_id == run.id for line in lines) for lines in (written, kept))
    return None if was_there and not is_there else kept


async def _written(caller: Caller, thread_id: str, after: int) -> tuple[list[Line], list[Line]]:
    """People's messages, and those of them that nobody has replaced."""
    paging = Paging(_MOST_REPLACED, after, descending=False)
    lines = await caller.tenant.threads.lines(thread_id, ["user", "rewound"], paging)
    rewinds = [line.entry for line in lines if isinstance(line.entry, Rewound)]
    written = [
        line for line in lines if isinstance(line.entry, UserMessage) and line.entry.source == "person"
    ]
    return written, [line for line in written if not any(each.covers(line.seq) for each in rewinds)]


async def interrupt(caller: Caller, run: RunRecord) -> None:
    """As `"if_busy": "interrupt"` does, which leaves alone what was approved and waits for its time."""
    await cancel(caller.platform, caller.tenant, run, caller.actor, caller.request_id)
    await settled(caller, run, CANCEL_WAIT_SECONDS)


def id_of(line: Line) -> str:
    assert isinstance(line.entry, UserMessage)
    return line.entry.id


class Chat:
    """A conversation that its client has named. It has a bookmark on its latest run, as each message has."""

    def __init__(
        self, caller: Caller, agent: str, name: str, user: str | None, model: str | None = None
    ) -> None:
        self._caller, self._agent, self._name, self._user = caller, agent, name, user
        self._options = {"user": user, "model": model}
        caller.name_user(user)
        self._thread_id = name if _THREAD_ID.fullmatch(name) else None

    async def latest(self) -> RunRecord | None:
        tenant = self._caller.tenant
        if self._thread_id and (active := (await find_thread(self._caller, self._thread_id)).active_run_id):
            return await tenant.runs.get(active)
        token = await self._token()
        return await self._run((await tenant.bookmarks.find([token])).get(token))

    async def say(
        self, history: Sequence[Said], *, again: bool | None, repeat: str | None, context: Sequence[Part] = ()
    ) -> Turn:
        """Send the last message of `history`.

        If that was sent before, `again` has it replace its answer, and otherwise this is a retry, which
        gets the first run. With None, it is a retry for as long as that run has not ended. `repeat` is
        the token of an `Idempotency-Key`, which makes any request a retry.
        """
        caller, message, chat = self._caller, history[-1], await self._token()
        *before, own = [
            await self._of(each) for each in [each for each in history if each.role == "user"][-2:]
        ]
        found = await caller.tenant.bookmarks.find([chat, own, *before, repeat or own])
        if repeat and (earlier := await self._run(found.get(repeat))):
            return Turn(earlier)
        latest = await self._run(found.get(chat))
        thread_id = self._thread_id or (latest and latest.thread_id)
        bookmarks = {chat: latest is None} | ({repeat: True} if repeat else {})
        replaces: list[Line] | None = []
        if first := await self._run(found.get(own)):
            replaces = _from_its_own(await written_since(caller, first), first, joined=found[own].joined)
            retries = not (first.ended_at if again is None else again)
            if retries and not (replaces and _was_edited(message, replaces[0])):
                return Turn.of(Accepted(first, found[own].joined), None if latest else bookmarks)
            if replaces is None and not found[own].joined:
                replaces = await _in_its_place(caller, first)
            thread_id, bookmarks[own], own = first.thread_id, False, Makings.new().token
        elif latest and (mark := found.get(before[0]) if before else None) and mark.run_id < latest.id:
            # The client has dropped its later messages, which is how some of them edit one.
            previous = await self._run(mark)
            written = await written_since(caller, previous) if previous else None
            replaces = written and [line for line in written if line.run_id != mark.run_id]
        elif thread_id and again:
            # The client loaded the thread's messages from the native API, with their ids.
            _, kept = await _written(caller, thread_id, 0)
            replaces = [line for line in kept if id_of(line) == message.id]
        parts = [*message.parts, *context]
        if not thread_id:
            parts = [*quoted(history[:-1]), *parts]
        body = as_new_run(parts, thread_id=thread_id, **self._options)
        sending = (
            self._replace(replaces[0], body, own) if replaces else accept(caller, self._agent, body, own)
        )
        return Turn.of(await sending, bookmarks)

    async def respond(self, responses: Responses, held: Collection[str]) -> Turn:
        """Decide and answer. What is shown next follows the last message or call that the client has `held`.

        A request that someone else has settled meanwhile stays as they settled it.
        """
        caller = self._caller
        if not (run := await self.latest()):
            raise Problem(422, "invalid_request", "This chat has no run yet. End `messages` with a user's.")
        lines = await caller.tenant.threads.between(run.thread_id, run.first_seq or 0, run.last_seq or 0)
        asked, after = {wait.id for wait in await pending_in_family(caller.tenant, run)}, 0
        for line in lines:
            match line.entry:
                case Asked(id=wait_id) | Surfaced(wait_id=wait_id):
                    asked.add(wait_id)
                case AssistantMessage(id=reply, calls=calls) if reply in held or any(
                    c.id in held for c in calls
                ):
                    after = line.seq
        if strange := [wait_id for wait_id in responses if wait_id not in asked]:
            raise not_asked_here(strange[0])
        if any(isinstance(response, NewDecision) for response in responses.values()):
            caller.require("approver")
        for wait_id, response in responses.items():
            try:
                if isinstance(response, NewDecision):
                    await decide_approval(caller, Makings.new(), wait_id, response)
                elif response:
                    await answer_question(caller, Makings.new(), wait_id, response)
            except Problem as problem:
                if problem.code not in ("approval_not_pending", "question_not_pending"):
                    raise
        return Turn(await caller.tenant.runs.get(run.id) or run, after, answered=list(responses))

    async def _token(self) -> str:
        return await token_for(self._caller, self._user, "chat", self._name)

    async def _of(self, message: Said) -> str:
        return await token_for(self._caller, self._user, "message", self._name, message.id)

    async def _run(self, bookmark: Bookmark | None) -> RunRecord | None:
        return await self._caller.tenant.runs.get(bookmark.run_id) if bookmark else None

    async def _replace(self, line: Line, body: NewRun, token: str) -> Accepted:
        caller = self._caller
        thread = replace(await find_thread(caller, body.thread_id or ""), agent=self._agent)
        if active := await caller.tenant.runs.get(thread.active_run_id or ""):
            await interrupt(caller, active)
        return await rewind(caller, thread, id_of(line), body, token, resend=False, branch=False)


def _from_its_own(written: list[Line] | None, run: RunRecord, *, joined: bool) -> list[Line] | None:
    """A message that joined a run is taken to be the last that did."""
    return written and written[max(sum(line.run_id == run.id for line in written) - 1, 0) if joined else 0 :]


async def _in_its_place(caller: Caller, run: RunRecord) -> list[Line]:
    """What followed when a run's message was replaced elsewhere. Nothing if earlier ones went with it."""
    [own, *_], kept = await _written(caller, run.thread_id, (run.first_seq or 1) - 1)
    rewinds = await caller.tenant.threads.rewinds(run.thread_id)
    return [] if any(each.first_seq < own.seq <= each.last_seq for each in rewinds) else kept


def _was_edited(message: Said, stored: Line) -> bool:
    assert isinstance(stored.entry, UserMessage)
    return not all(part["text"].strip() in stored.entry.text for part in message.parts if "text" in part)


def not_asked_here(wait_id: str) -> Problem:
    detail = (
        f"{wait_id[:100]!r} is not a request of this chat's latest turn. GET /v1/approvals shows each one."
    )
    return Problem(409, "request_not_current", detail)
