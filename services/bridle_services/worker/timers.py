"""The few things that a node does by the clock."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from bridle_infra.database import DatabaseUnavailable
from bridle_infra.store.operations.installation import FOLLOW_SECONDS
from bridle_infra.telemetry import emit, events
from bridle_infra.telemetry.outages import report_outage
from bridle_services.catalogue import describe_tools
from bridle_services.observing import measure_lag
from bridle_services.worker.opt_outs import forward_opt_outs

if TYPE_CHECKING:
    from bridle_services.platform import Platform

_RENEWALS_PER_LEASE = 5
_SWEEP_SECONDS = 1
_TIDY_SECONDS = 600
_RETENTION_SECONDS = 3600
_FORGET_SECONDS = 30
_FORWARD_SECONDS = 3


@asynccontextmanager
async def timers(platform: "Platform") -> AsyncIterator[None]:
    async def forward() -> None:
        await forward_opt_outs(platform)

    plan = [
        (platform.settings.lease_seconds / _RENEWALS_PER_LEASE, platform.node.renew),
        (_SWEEP_SECONDS, platform.jobs.sweep),
        (1, platform.live.tick),
        (FOLLOW_SECONDS, platform.store.installation.follow),
        (0, measure_lag),  # It does its own sleeping.
        (_TIDY_SECONDS, platform.store.forget_old_idempotency_keys),
        (_RETENTION_SECONDS, platform.jobs.apply_retention),
        (_FORGET_SECONDS, platform.forget_erased_tenants),
        (_FORWARD_SECONDS, forward),
    ]
    tasks = [asyncio.create_task(_every(seconds, work)) for seconds, work in plan]
    tasks.append(asyncio.create_task(describe_tools(platform.agents)))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except DatabaseUnavailable as error:
            report_outage(events.DatabaseAway(str(error)))
        except Exception as error:
            emit(events.TimerBroke(work.__name__), error)
        await asyncio.sleep(seconds)
