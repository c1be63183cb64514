"""A thread that several people share: one stream for all, and pausing the agent while they talk."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from typing import Annotated

from fastapi import Header, Response
from msgspec.structs import replace

from bridle.entries import Hold
from bridle.ids import ID_PATTERN
from bridle_infra.broker.live import Tick
from bridle_infra.database import Conflict, DatabaseUnavailable
from bridle_infra.store.records import RunRecord
from bridle_infra.store.runs import Opening
from bridle_infra.store.threads import ThreadRecord
from bridle_infra.telemetry import add_context, emit, events
from bridle_services.api.auth import Caller, Member, Viewer
from bridle_services.api.problems import Problem
from bridle_services.api.route import router
from bridle_services.api.runs.accepting import new_run
from bridle_services.api.runs.feed import EVENT_ID, HEARTBEAT
from bridle_services.api.runs.following import (
    CANCEL_WAIT_SECONDS,
    HEARTBEAT_TICKS,
    STREAM,
    EventStream,
    Follower,
    settled,
)
from bridle_services.api.runs.schemas import Run
from bridle_services.api.runs.views import view
from bridle_services.api.threads.routes import find_thread, thread_busy
from bridle_services.worker.run_events import run_fields

routes = router("threads")

_EVENT_ID = f"^$|^run_{ID_PATTERN}:{EVENT_ID.pattern[1:]}"
_POLL_TICKS = 3


@routes.get("/threads/{thread_id}/events", response_class=Response, responses={200: STREAM})
async def stream_thread_events(
    caller: Viewer, thread_id: str, last_event_id: Annotated[str | None, Header(pattern=_EVENT_ID)] = None
) -> Response:
    """The active run from its start and then every later one, or what follows `Last-Event-ID`."""
    seq = await caller.tenant.threads.last_seq(thread_id)
    thread = await find_thread(caller, thread_id)
    run_id, _, position = (last_event_id or "").partition(":")
    run = await caller.tenant.runs.get(run_id or thread.active_run_id or "")
    if run_id and (run is None or run.thread_id != thread.id):
        raise Problem(422, "invalid_request", "Last-Event-ID is not from this thread's stream.")
    return EventStream(_events(caller, thread.id, run, position, seq))


async def _events(
    caller: Caller, thread_id: str, run: RunRecord | None, position: str, seq: int
) -> AsyncGenerator[bytes, None]:
    with caller.platform.live.listening(caller.tenant.id, thread_id, text=False) as (_, listener):
        ticks, look = 0, True
        while not listener.closed:
            if run:
                with closing(
                    Follower(caller, run, through_pauses=True, last_event_id=position, of_thread=True)
                ) as follower:
                    async with aclosing(follower.events()) as events:
                        async for data in events:
                            yield data
                if not follower.run.ended_at:
                    return
                run, position, seq, look = None, "", follower.run.last_seq or seq, True
            if look:
                with suppress(DatabaseUnavailable):
                    if not (thread := await caller.tenant.threads.get(thread_id)):
                        return  # It was deleted, or is no longer shared.
                    if following := await caller.tenant.threads.run_after(thread, seq):
                        run = await caller.tenant.runs.get(following)
            if not run:
                news = await listener.next()
                ticks += 1
                look = ticks % _POLL_TICKS == 0 or not all(isinstance(item, Tick) for item in news)
                if ticks % HEARTBEAT_TICKS == 0:
                    if not await caller.still_allowed():
                        return
                    yield HEARTBEAT


@routes.post("/threads/{thread_id}/pause")
async def pause_thread(caller: Member, thread_id: str) -> Run:
    """The agent finishes its current step and takes no other. Messages are still added to the thread."""
    while True:
        thread = await find_thread(caller, thread_id)
        with suppress(Conflict):
            if run := await (_deliver if thread.active_run_id else _hold_idle)(
                caller, thread, Hold(True, caller.actor)
            ):
                return await view(caller.tenant, await settled(caller, run, CANCEL_WAIT_SECONDS))


@routes.post("/threads/{thread_id}/resume")
async def resume_thread(caller: Member, thread_id: str) -> Run:
    """The agent reads what was said meanwhile, and goes on."""
    thread = await find_thread(caller, thread_id)
    active = await caller.tenant.runs.get(thread.active_run_id or "")
    if not (active and active.held and (run := await _deliver(caller, thread, Hold(False, caller.actor)))):
        raise Problem(409, "thread_not_paused", "Nobody has paused this thread's agent.")
    return await view(caller.tenant, run)


async def _deliver(caller: Caller, thread: ThreadRecord, hold: Hold) -> RunRecord | None:
    assert thread.active_run_id
    if run := await caller.tenant.runs.deliver(thread.active_run_id, hold, caller.request_id):
        add_context(**run_fields(run))
        emit(events.ThreadPaused() if hold.held else events.ThreadResumed())
        await caller.platform.node.wake(caller.tenant, run.id)
    elif (await find_thread(caller, thread.id)).active_run_id == thread.active_run_id:
        raise thread_busy(thread.active_run_id, ", which is being cancelled")
    return run


async def _hold_idle(caller: Caller, thread: ThreadRecord, hold: Hold) -> RunRecord:
    """A pause is a state of a run, so an idle thread gets one with nothing to answer yet."""
    run = await caller.tenant.runs.queue(
        Opening(replace(new_run(caller, thread.agent, thread.id), held=True), [hold])
    )
    caller.platform.live.announce(caller.tenant.id, thread.id)
    await caller.platform.node.wake(caller.tenant, run.id)
    return run
