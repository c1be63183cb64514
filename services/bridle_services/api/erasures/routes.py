"""Erasing a thread, a person or a tenant, and how long a tenant keeps things."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Annotated

from fastapi import Query

from bridle_infra.erasure.mentions import Person
from bridle_infra.store.erasure.records import ErasureRecord, Kind, Status
from bridle_infra.store.idempotency import Makings
from bridle_infra.telemetry import emit, events
from bridle_services.api.auth import Admin, Caller, Owner
from bridle_services.api.erasures.schemas import Erasure, NewErasure, NewTenantErasure
from bridle_services.api.paging import Page, Paged, page
from bridle_services.api.problems import Problem, not_found
from bridle_services.api.route import Made, Route, router
from bridle_services.api.saved import add_single_setting
from bridle_services.api.threads.routes import subagent_thread
from bridle_services.retention import Retention
from bridle_services.tokens import revoke

_POLL_SECONDS = 0.2

Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait while it is `pending`.")]


class _Rejoining(Route):
    rejoins = True


routes = router("erasures", _Rejoining)

add_single_setting(
    routes, "retention", Retention, "What is already too old goes at once, and for good.", starts="retention"
)


@routes.post("/erasures", status_code=202)
async def create_erasure(caller: Owner, makings: Made, body: NewErasure) -> Erasure:
    """It cannot be undone. Runs on the threads that it erases are cancelled, scheduled sends included."""
    erasure = caller.tenant.erasure
    record = _new(caller, makings, "person" if body.person else "thread", body.thread_id)
    if person := body.person:
        if person.user and person.user == caller.user:
            raise Problem(409, "own_user", "This would revoke the key that asks for it. Use another owner's.")
        if person.user and not await erasure.requests.get(record.id):  # A repeat spares later tokens.
            await revoke(caller.tenant.settings, person.user)
        alias = makings.id("erased")
        await erasure.requests.add_person(
            record, Person(person.user, tuple(person.addresses), tuple(person.names), alias)
        )
    else:
        await _check_is_root(caller, body.thread_id or "")
        await erasure.requests.add(record)
    _begin(caller, caller.tenant.id, record)
    return await get_erasure(caller, record.id)


@routes.get("/erasures")
async def list_erasures(caller: Owner, paging: Paged, status: Status | None = None) -> Page[Erasure]:
    found = await caller.tenant.erasure.requests.page(paging, status)
    return page([Erasure.of(each) for each in found], paging)


@routes.get("/erasures/{erasure_id}")
async def get_erasure(caller: Owner, erasure_id: str, wait: Wait = 0) -> Erasure:
    if not (found := await _awaited(caller, lambda: caller.tenant.erasure.requests.get(erasure_id), wait)):
        raise not_found("erasure", erasure_id)
    return found


@routes.post("/tenants/{tenant_id}/erasure", status_code=202)
async def erase_tenant(caller: Admin, makings: Made, tenant_id: str, body: NewTenantErasure) -> Erasure:
    """It cannot be undone. The tenant's keys stop working at once, and its runs are stopped."""
    store = caller.platform.store
    requests = store.tenant(tenant_id).erasure.requests
    if tenant := await store.get_tenant(tenant_id):
        if body.name != tenant.name:
            raise Problem(422, "wrong_name", "That is not this tenant's name. Check which tenant you mean.")
        await requests.add_tenant(record := _new(caller, makings, "tenant"))
        _begin(caller, tenant.id, record)
    if not (stored := await requests.of_tenant()):
        raise not_found("tenant", tenant_id)
    return Erasure.of(stored)


@routes.get("/tenants/{tenant_id}/erasure")
async def get_tenant_erasure(caller: Admin, tenant_id: str, wait: Wait = 0) -> Erasure:
    requests = caller.platform.store.tenant(tenant_id).erasure.requests
    if not (found := await _awaited(caller, requests.of_tenant, wait)):
        raise Problem(404, "erasure_not_found", "No tenant with this id has been erased.")
    return found


def _new(caller: Caller, makings: Makings, kind: Kind, thread_id: str | None = None) -> ErasureRecord:
    return ErasureRecord(
        id=makings.id("ers"),
        kind=kind,
        thread_id=thread_id,
        requested_by=caller.actor,
        request_id=caller.request_id,
    )


def _begin(caller: Caller, tenant_id: str, record: ErasureRecord) -> None:
    emit(events.ErasureRequested(record.id, record.kind), tenant_id=tenant_id)
    caller.platform.jobs.soon("erasures", tenant_id)


async def _check_is_root(caller: Caller, thread_id: str) -> None:
    if not (root_id := (await caller.tenant.erasure.trail.roots_of([thread_id])).get(thread_id)):
        raise not_found("thread", thread_id)
    if root_id != thread_id:
        raise subagent_thread(root_id)


async def _awaited(
    caller: Caller, find: Callable[[], Awaitable[ErasureRecord | None]], seconds: float
) -> Erasure | None:
    until = monotonic() + seconds
    while (found := await find()) and found.status == "pending":
        if monotonic() >= until or caller.platform.node.draining:
            break
        await asyncio.sleep(_POLL_SECONDS)
    return Erasure.of(found) if found else None
