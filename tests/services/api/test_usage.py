"""Usage: its sums, its records, and who may see them."""

import asyncio
import csv
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.client import MODEL_KEY, eventually, onboard
from tests.support.knowledge import Embeddings, settled, upload
from tests.support.provider import Call, Fail, Say
from tests.support.scraping import scrape

AMOUNTS = ("input_tokens", "cached_tokens", "output_tokens", "cost")
USED = {"prompt_tokens": 1001, "completion_tokens": 37, "prompt_tokens_details": {"cached_tokens": 333}}


def summed(usages):
    usages = list(usages)
    return [sum(Decimal(usage[name]) for usage in usages) for name in AMOUNTS]


async def every_page(client, path, **params):
    found, cursor = [], ""
    while cursor is not None:
        reply = await client.get(path, params={**params, "cursor": cursor})
        found, cursor = found + reply["data"], reply["next_cursor"]
    return found


async def move_calls(server, run, *moment):
    await server.sql(
        "UPDATE model_calls SET created_at = $1 WHERE run_id = $2", datetime(*moment, tzinfo=UTC), run["id"]
    )


@pytest.mark.parametrize("limits", [{}, {"cost_per_day": "5"}], ids=["no budget", "budget"])
async def test_every_grouping_adds_up_to_the_runs_own_usage(tenant, provider, limits):
    await tenant.put("/v1/limits", limits)
    provider.script(Fail(503), Call(("echo", {"text": "a"})), Say("Hi", usage=USED), Say("Hi", usage=False))
    runs = [
        await tenant.run(agent, user=user)
        for agent, user in [("lab", "ana"), ("lab", "bo"), ("strategy", "bo")]
    ]

    for group in ("day", "agent", "model", "user", "purpose", "tenant", "user,purpose", ""):
        groups = await every_page(tenant, "/v1/usage", group_by=group, limit=1)
        assert summed(groups) == summed(run["usage"] for run in runs)
    for field in ("user", "agent"):
        for group in await tenant.list("/v1/usage", group_by=field):
            assert summed([group]) == summed(run["usage"] for run in runs if run[field] == group[field])
    report = await tenant.get("/v1/usage?group_by=purpose")
    own = report["totals"]["own"]
    assert [group["purpose"] for group in report["data"]] == ["answer", "tool_filter"]
    assert (own["calls"], own["failed_calls"], own["estimated_calls"]) == (len(provider.requests), 1, 1)
    assert summed(await every_page(tenant, "/v1/usage/records", limit=2)) == summed([own])


async def test_an_unknown_price_is_never_counted_as_free(tenant):
    priced, _ = await tenant.run("lab"), await tenant.run("lab", model="main/home-made")

    [day] = await tenant.list("/v1/usage")

    assert (day["cost"], day["known_cost"], day["unpriced_calls"]) == (None, priced["usage"]["cost"], 1)


async def test_platform_keys_are_kept_apart(server, tenant):
    own, lent = await tenant.run("lab"), await tenant.run("lab", "A longer message")
    await server.sql("UPDATE model_calls SET platform = true WHERE run_id = $1", lent["id"])

    report = await tenant.get("/v1/usage")

    assert [(group["platform"], group["cost"]) for group in report["data"]] == [
        (False, own["usage"]["cost"]),
        (True, lent["usage"]["cost"]),
    ]
    assert summed([report["totals"]["platform"]]) == summed([lent["usage"]])
    assert [each["run_id"] for each in await tenant.list("/v1/usage/records", platform=True)] == [lent["id"]]


async def test_trials_and_embeddings_are_counted_without_a_run(tenant):
    trial = await (await tenant.with_role("member", user="ana")).post(
        "/v1/trials", {"agent": "seo", "input": "Hi"}
    )
    async with Embeddings() as embeddings:
        await embeddings.route_to(tenant)
        await upload(tenant, "a.md", "Wax leather boots.")
        await settled(tenant)

    records = await tenant.list("/v1/usage/records")

    assert [(each["run_id"], each["trial_id"], each["agent"], each["user"]) for each in records] == [
        (None, trial["id"], "seo", "ana"),
        (None, None, None, None),
    ]
    assert [group["agent"] for group in await every_page(tenant, "/v1/usage", group_by="agent", limit=1)] == [
        None,
        "seo",
    ]


async def test_a_handoff_divides_a_run_between_its_agents(tenant, provider):
    provider.script(Call(("hand_off", {"agent": "email"})))
    await tenant.run("boss")

    groups = await tenant.list("/v1/usage", group_by="agent", purpose="answer")

    assert [(group["agent"], group["calls"]) for group in groups] == [("boss", 1), ("email", 1)]


async def test_a_reservation_is_not_usage(tenant, provider):
    await tenant.put("/v1/limits", {"cost_per_day": "5"})
    provider.script(Say("Not yet", hold=(go := asyncio.Event())))
    run = await tenant.run("lab", background=True)
    await eventually(lambda: provider.requests)

    assert await tenant.list("/v1/usage") == await tenant.list("/v1/usage/records") == []
    go.set()
    assert summed([(await tenant.wait(run))["usage"]]) == summed(await tenant.list("/v1/usage"))


@pytest.mark.parametrize("limits", [{}, {"cost_per_day": "5"}], ids=["no budget", "budget"])
async def test_no_call_turns_up_in_a_period_that_has_been_exported(tenant, provider, limits):
    await tenant.put("/v1/limits", limits)
    provider.script(Fail(503), Say("Not yet", hold=(go := asyncio.Event())))
    run = await tenant.run("lab", background=True)
    await eventually(lambda: provider.requests[1:])
    cut = datetime.now(UTC).isoformat()

    earlier = await tenant.list("/v1/usage/records", created_before=cut)
    go.set()
    await tenant.wait(run)
    later = await tenant.list("/v1/usage/records", created_after=cut)

    assert [each["error_code"] for each in earlier + later] == ["provider_unavailable", None]


@pytest.mark.parametrize("limits", [{}, {"cost_per_day": "5"}], ids=["no budget", "budget"])
async def test_retries_first_tokens_and_savings_agree_with_the_metrics(server, tenant, provider, limits):
    await tenant.put("/v1/limits", limits)
    before = (await scrape(server)).sum("filter_saved_tokens_total")
    provider.script(Fail(503), "Hi")
    await tenant.run("strategy")

    answers, choices = await tenant.list("/v1/usage", group_by="purpose")

    assert (answers["calls"], answers["repeated_calls"], answers["first_token_calls"]) == (2, 1, 1)
    assert (choices["repeated_calls"], choices["tokens_saved"]) == (0, 0)
    assert (await scrape(server)).sum("filter_saved_tokens_total") - before == answers["tokens_saved"] > 0


async def test_days_follow_the_time_zone_through_a_change_of_clocks(server, tenant):
    # In Berlin, 25 October 2026 lasts 25 hours, from 22:00 UTC on the 24th.
    for moment in [(24, 21, 59, 59, 999999), (24, 22), (25, 22, 59), (25, 23)]:
        await move_calls(server, await tenant.run("lab"), 2026, 10, *moment)

    async def days(**params):
        return [(group["day"][-2:], group["calls"]) for group in await tenant.list("/v1/usage", **params)]

    berlin = {"time_zone": "Europe/Berlin"}
    one_day = {"created_after": "2026-10-25", "created_before": "2026-10-26", **berlin}
    assert await days() == [("24", 2), ("25", 2)]
    assert await days(**berlin) == [("24", 1), ("25", 2), ("26", 1)]
    assert await days(**one_day) == [("25", 2)]
    assert len(await tenant.list("/v1/usage/records", **one_day)) == 2
    assert await days(created_after="2026-10-25T23:00:00Z", **berlin) == [("26", 1)]


async def test_records_of_one_instant_are_paged_once_each_and_export_as_text(server, tenant):
    runs = [await tenant.run("lab", user="=cmd|é") for _ in range(3)]
    for run in runs:
        await move_calls(server, run, 2026, 1, 1)

    records = await every_page(tenant, "/v1/usage/records", limit=1)
    exported = await tenant.request("GET", "/v1/usage/records.csv")

    rows = list(csv.DictReader(exported.content.decode("utf-8-sig").splitlines()))
    assert (
        [each["run_id"] for each in records] == [row["run_id"] for row in rows] == [run["id"] for run in runs]
    )
    assert (rows[0]["user"], summed(rows)) == ("'=cmd|é", summed(records))
    assert list(rows[0]) == list(records[0]) and MODEL_KEY not in exported.text


async def test_people_see_their_own_tenants_theirs_and_the_admin_all(admin, tenant, provider):
    neighbour, ana = await onboard(admin, provider), await tenant.token("ana")
    since = {"created_after": datetime.now(UTC).isoformat()}
    hers, his, theirs = await ana.run("lab"), await tenant.run("lab", user="bo"), await neighbour.run("lab")

    assert [group["user"] for group in await ana.list("/v1/usage", group_by="user")] == ["ana"]
    assert [each["run_id"] for each in await ana.list("/v1/usage/records")] == [hers["id"]]
    await ana.get("/v1/usage?user=bo", expect=403)
    assert [each["run_id"] for each in await tenant.list("/v1/usage/records")] == [hers["id"], his["id"]]
    assert [group["tenant_id"] for group in await tenant.list("/v1/usage", group_by="tenant")] == [tenant.id]
    costs = {group["tenant_id"]: group for group in await admin.list("/v1/usage", group_by="tenant", **since)}
    assert (costs[tenant.id]["calls"], costs[neighbour.id]["cost"]) == (2, theirs["usage"]["cost"])


@pytest.mark.parametrize(
    "query",
    [
        "?group_by=colour",
        "?time_zone=Mars/Olympus",
        "?cursor=%C3%A9",
        "?cursor=e30=",
        "?user=%00",
        "?created_after=2026-03-01&created_before=2026-03-01",
        "?created_before=9999-12-31",
        "/records?cursor=call_1",
    ],
)
async def test_a_bad_query_is_refused(tenant, query):
    await tenant.get(f"/v1/usage{query}", expect=422)
