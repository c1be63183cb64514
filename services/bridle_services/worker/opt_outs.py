"""Unsubscribes that reached a tenant's old server while its new one did not answer, as before the import.

A mail service repeats a report that got a 503. A person may not click twice, so this does it for them.
"""

import asyncio
from datetime import timedelta
from typing import TYPE_CHECKING

import aiohttp

from bridle_infra.database.columns import now
from bridle_infra.store.system import TenantRecord
from bridle_infra.telemetry import events
from bridle_infra.telemetry.outages import report_outage

if TYPE_CHECKING:
    from bridle_services.platform import Platform

# A mark for each server so far. A tenant may have moved twice, or its address may still lead back here.
HOPS = "Bridle-Forwarded"
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_COMMITTING = timedelta(seconds=10)  # An entry is dated before it can be read.


async def forward(url: str, token: str, body: bytes = b"", hops: int = 0) -> bool:
    """Whether the other server confirmed it. The operator gave its address, so that may be a private one."""
    try:
        async with aiohttp.request(
            "POST",
            url,
            params={"token": token},
            data=body,
            headers={HOPS: "+" * (hops + 1)},
            timeout=_TIMEOUT,
            allow_redirects=False,
        ) as reply:
            if reply.status == 200:
                return True
            cause = f"HTTP {reply.status}"
    except (TimeoutError, aiohttp.ClientError) as error:
        cause = type(error).__name__  # Its message may hold the token.
    report_outage(events.NewServerAway(cause))
    return False


async def forward_opt_outs(platform: "Platform") -> None:
    if platform.jobs.works:
        await asyncio.gather(*(_catch_up(platform, each) for each in await platform.store.forwarding()))


async def _catch_up(platform: "Platform", tenant: TenantRecord) -> None:
    installation, suppressions = platform.store.installation, platform.store.tenant(tenant.id).suppressions
    until = now() - _COMMITTING
    since = max(filter(None, (tenant.moved_at, await installation.forwarded_until(tenant.id))))
    mailboxes = [each.address for each in await suppressions.since(since) if each.source == "link"]
    for mailbox in filter(None, mailboxes):
        token = (await suppressions.keys.get()).token(mailbox)
        if not await forward(f"{tenant.forward_url}/unsubscribe/{tenant.id}", token):
            return
    if mailboxes:  # Noted, or it would undo a lift at the new server.
        await installation.note_forwarded(tenant.id, until)
