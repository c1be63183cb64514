"""The health of a tenant's lists, and cleaning them."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from bridle import Effect, Run, ToolError, tool
from bridle_agents.tools.brevity import clip
from bridle_agents.tools.deliverability.hygiene import Flaw, dead_domains, flaws_of, meant_domain
from bridle_agents.tools.email.recipients import AudienceId, Selection, TypedAddress
from bridle_agents.tools.findings import Finding, verdict
from bridle_infra.connectors.addresses import parse_addresses
from bridle_infra.connectors.mailing_list import Member
from bridle_infra.store.audiences import AudienceRecord, Audiences
from bridle_infra.store.sent_mail import SentMail
from bridle_infra.store.suppressions import Reason, Suppressions

Addresses = Annotated[list[TypedAddress], Field(min_length=1, max_length=1000)]

_NAMED = 10
# In percent: where to take care, and where receivers or mail services act.
_LIMITS: dict[Reason, tuple[float, float, str]] = {
    "complained": (0.1, 0.3, "Mail only people who opted in and engaged lately. Gmail filters from 0.3%."),
    "bounced": (2, 5, "Clean the audience before the next send, and confirm new sign-ups."),
    "unsubscribed": (1, float("inf"), "Send less often, or to narrower segments."),
}


@tool
async def check_addresses(run: Run, addresses: Addresses) -> dict[str, object]:
    """Check email addresses for invalid, repeated, mistyped, disposable, role and suppressed ones."""
    # No DNS here: a model could carry data out in the domains that it makes up.
    mailboxes, invalid = await asyncio.to_thread(parse_addresses, addresses)
    distinct = list({mailbox.lower(): mailbox for mailbox in mailboxes}.values())
    flawed = await asyncio.to_thread(_flawed, distinct, ())
    barred = await run.use(Suppressions).barred(distinct)
    groups = {"invalid": [f"{clip(text)}: {why}" for text, why in invalid], "suppressed": sorted(barred)}
    return {
        "clean": len(set(distinct).difference(barred, *flawed.values())),
        "repeats": len(mailboxes) - len(distinct),
        **_summary({**groups, **{str(flaw): each for flaw, each in flawed.items()}}),
    }


@tool(timeout=120)
async def check_audience(run: Run, audience_id: AudienceId) -> dict[str, object]:
    """Check an audience's list hygiene: dead domains, and mistyped, disposable and role addresses."""
    audience, members, suppressed, flawed, unchecked = await _inspect(run, audience_id)
    return {
        "audience": audience.name,
        "size": audience.size,
        "suppressed": suppressed,
        "clean": len(await asyncio.to_thread(_without, members, flawed.values())),
        **await asyncio.to_thread(_summary, {str(flaw): each for flaw, each in flawed.items()}),
        "domains_not_checked": unchecked,
    }


@tool(effect=Effect.WRITE, timeout=180)
async def clean_audience(
    run: Run,
    audience_id: AudienceId,
    drop: Annotated[Sequence[Flaw], Field(max_length=4)] = ("no_mail_server", "typo", "disposable"),
) -> dict[str, object]:
    """Save a cleaned copy of an audience, without its suppressed and flawed addresses."""
    audience, members, suppressed, flawed, unchecked = await _inspect(run, audience_id)
    kept = await asyncio.to_thread(_without, members, [flawed.get(flaw, ()) for flaw in drop])
    if not kept:
        raise ToolError("Every address is suppressed or flawed, so no copy was saved.")
    rows = ({**each.values, "email": each.mailbox} for each in kept)
    copy, _ = await run.use(Audiences).save(f"{audience.name} (cleaned)", rows, audience.id)
    return {
        "audience_id": copy.id,
        "size": copy.size,
        "dropped": len(members) + suppressed - copy.size,
        "domains_not_checked": unchecked,
    }


@tool
async def check_sending_health(run: Run, days: Annotated[int, Field(ge=1, le=365)] = 7) -> dict[str, object]:
    """Report recent campaigns' bounce, spam complaint and unsubscribe rates against the safe limits."""
    since = datetime.now(UTC) - timedelta(days)
    mails, added = await run.use(SentMail).counts(since), await run.use(Suppressions).counts(since)
    # What was imported or listed by hand happened at another time, to other mail.
    counts = {
        reason: sum(added[reason, source] for source in ("link", "smtp", "webhook", "api"))
        for reason in _LIMITS
    }
    tried = mails["done"] + added["bounced", "smtp"]
    findings, rates = [], {}
    for reason, (careful, most, fix) in _LIMITS.items() if tried else ():
        rate = 100 * counts[reason] / (tried if reason == "bounced" else max(mails["done"], 1))
        rates[f"{reason}_percent"] = round(rate, 2)
        if rate >= careful:
            problem = f"{rate:.2f}% {reason}, and the aim is under {careful}%."
            findings.append(Finding("error" if rate >= most else "warning", problem, fix))
    if not await run.use(Suppressions).keys.has_webhook() and not added["bounced", "api"]:
        problem = "No mail service reports bounces and complaints here, so those rates are too low."
        findings.append(Finding("warning", problem, "Give it the URL from POST /v1/suppressions/webhook."))
    return {
        **verdict(findings),
        "since": f"{since:%Y-%m-%d %H:%M} UTC",
        "sent": mails["done"],
        "failed": mails["failed"],
        "outcome_unknown": mails["outcome_unknown"],
        **{str(reason): count for reason, count in counts.items()},
        **rates,
        "notes": ["Gmail reports its complaints only in Postmaster Tools, so check there too."],
    }


@tool(effect=Effect.WRITE)
async def suppress_addresses(run: Run, addresses: Addresses, reason: Reason) -> dict[str, object]:
    """Put addresses on the suppression list, so that they are never mailed. Only an owner can undo it."""
    added, invalid = await run.use(Suppressions).add_typed(addresses, reason, "agent")
    return {"added": added, **_summary({"invalid": [clip(text) for text, _ in invalid]})}


async def _inspect(
    run: Run, audience_id: str
) -> tuple[AudienceRecord, list[Member], int, dict[Flaw, list[str]], int]:
    """The suppressed members are only counted."""
    audience, suppressed = await run.use(Audiences).require(audience_id), 0
    members, mailboxes = [], []
    async for member in Selection(audience=audience).members(run):
        suppressed += member.suppressed
        if not member.suppressed:
            members.append(member)
            mailboxes.append(member.mailbox)
    dead, unchecked = await dead_domains(run, mailboxes)
    return audience, members, suppressed, await asyncio.to_thread(_flawed, mailboxes, dead), unchecked


def _without(members: Sequence[Member], groups: Iterable[Iterable[str]]) -> list[Member]:
    dropped = {mailbox for group in groups for mailbox in group}
    return [each for each in members if each.mailbox not in dropped]


def _flawed(mailboxes: Sequence[str], dead: Collection[str]) -> dict[Flaw, list[str]]:
    flawed: dict[Flaw, list[str]] = {}
    for mailbox in mailboxes:
        for flaw in flaws_of(mailbox):
            flawed.setdefault(flaw, []).append(mailbox)
        if mailbox.rpartition("@")[2] in dead:
            flawed.setdefault("no_mail_server", []).append(mailbox)
    return flawed


def _summary(groups: dict[str, list[str]]) -> dict[str, object]:
    def shown(name: str, text: str) -> str:
        return f"{text} ({meant_domain(text.rpartition('@')[2])}?)" if name == "typo" else text

    return {
        name: {"count": len(texts), "examples": [shown(name, text) for text in sorted(texts)[:_NAMED]]}
        for name, texts in groups.items()
        if texts
    }
