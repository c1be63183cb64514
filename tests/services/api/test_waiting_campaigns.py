"""A campaign that waits goes on in a run of its own, whatever happens in its thread."""

import asyncio
from datetime import UTC, datetime, timedelta
from json import loads

import pytest

from tests.support.campaigns import Ordeal, propose, send
from tests.support.client import eventually
from tests.support.provider import Call, Fail, Say

TO = [f"{name}@example.com" for name in ("ann", "bob", "cy")]


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).replace(microsecond=0)


async def waiting(tenant, run):
    [id] = run["continued_in"]
    return await tenant.reaches({"id": id}, "paused")


async def scheduled(tenant, provider):
    run = await send(tenant, provider, to=TO, send_at=in_an_hour().isoformat())
    return run, await waiting(tenant, run)


async def time_passes(server, heir):
    await server.sql("UPDATE waits SET due_at = $1 WHERE run_id = $2", datetime.now(UTC), heir["id"])


async def turn(tenant, provider, run, *calls, **fields):
    """What the model is shown last, in a later turn."""
    provider.script(*map(Call, calls), Say("Fine."))
    assert (await tenant.run("email", "Thanks", thread_id=run["thread_id"], **fields))["output"] == "Fine."
    return str(provider.requests[-1].body["messages"][-1]["content"])


async def test_it_goes_whatever_is_said_and_everyone_hears_the_end(server, tenant, provider, mailbox):
    run, heir = await scheduled(tenant, provider)
    [wait] = heir["waiting_for"]
    assert (wait["type"], wait["reason"], heir["parent_id"]) == ("time", "scheduled", run["id"])
    assert await server.sql("SELECT node, slot FROM runs WHERE id = $1", heir["id"]) == [(None, None)]
    assert f"{heir['id']} of send_campaign_email waits until" in await turn(tenant, provider, run)
    for if_busy in ("queue", "interrupt"):
        await tenant.run("email", thread_id=heir["thread_id"], if_busy=if_busy, expect=409)
    [entry] = await tenant.list("/v1/audit")
    assert (entry["continued_in"], entry["result"], mailbox.connections) == (heir["id"], None, 0)

    asked = len(provider.requests)
    await time_passes(server, heir)
    heir = await tenant.reaches(heir, "completed")
    assert (loads(heir["output"]), mailbox.recipients) == ({"total": 3, "sent": 3}, TO)
    assert len(provider.requests) == asked
    [entry] = await tenant.list("/v1/audit")
    assert (entry["result"], entry["effect_counts"]) == (heir["output"], {"done": 3})
    assert (await tenant.get(f"/v1/runs/{run['id']}"))["effect_counts"] == {"done": 3}
    assert "has ended as completed. Effects: 3 done" in await turn(tenant, provider, run)
    assert "total" in await turn(tenant, provider, run, ("check_background_run", {"run_id": heir["id"]}))
    provider.script(Call(("check_background_run", {"run_id": heir["id"]})), Say("All three."))
    await tenant.run("strategy", "Has the scheduled send finished?", thread_id=run["thread_id"])
    assert '"effect_counts":{"done":3}' in (await tenant.messages(run))[-2][1]
    await tenant.post("/v1/tools/check_background_run", {"run_id": heir["id"]}, expect=404)


@pytest.mark.parametrize("how", ["its run", "the run that proposed it", "the agent"])
async def test_it_is_cancelled_on_purpose(server, tenant, provider, mailbox, how):
    run, heir = await scheduled(tenant, provider)
    if how == "the agent":
        call = ("cancel_background_run", {"run_id": heir["id"]})
        assert '"status":"cancelled"' in await turn(tenant, provider, run, call)
    else:
        await tenant.post(f"/v1/runs/{(heir if how == 'its run' else run)['id']}/cancel")
    await tenant.reaches(heir, "cancelled")
    assert await server.sql("SELECT id FROM waits WHERE run_id = $1 AND status = 'pending'", heir["id"]) == []
    assert "It had no effect" in (await tenant.list("/v1/audit"))[0]["result"]
    assert mailbox.connections == 0


async def test_it_outlives_a_failure_of_the_run_that_proposed_it(server, tenant, provider, mailbox):
    arguments = {"subject": "Hi", "body": "Hello.", "to": TO, "send_at": in_an_hour().isoformat()}
    provider.script(Call(("send_campaign_email", arguments)), Fail(401))
    run = await tenant.run("email")
    await tenant.decide(run["approvals"][0])
    heir = await waiting(tenant, await tenant.reaches(run, "failed"))
    await time_passes(server, heir)
    await tenant.reaches(heir, "completed")
    assert mailbox.recipients == TO


async def test_it_outlives_an_interruption_of_the_run_that_proposed_it(server, tenant, provider, mailbox):
    mail = {"subject": "Hi", "body": "Hello.", "to": TO}
    later = {**mail, "send_at": in_an_hour().isoformat()}
    provider.script(Call(("send_campaign_email", later)), Call(("send_test_email", mail)))
    run = await tenant.run("email")
    await tenant.decide(run["approvals"][0])
    heir = await waiting(tenant, await tenant.reaches(run, "paused"))
    await turn(tenant, provider, run, if_busy="interrupt")
    await tenant.reaches(run, "cancelled")
    await time_passes(server, heir)
    await tenant.reaches(heir, "completed")
    assert mailbox.recipients == TO


async def test_a_throttled_one_is_neither_proposed_twice_unwarned_nor_finished_twice(
    tenant, provider, mailbox
):
    run = await send(tenant, provider, to=TO, mails_per_hour=12)
    heir = await waiting(tenant, run)
    assert (heir["effect_counts"], mailbox.recipients) == ({"done": 1}, TO[:1])
    again = await propose(tenant, provider, to=TO)
    assert f"already scheduled or under way, in {heir['id']}" in str(again["approvals"][0]["preview"])
    await tenant.decide(again["approvals"][0], "reject")
    await tenant.wait(again)
    rest = {"subject": "Spring sale", "body": "Hello.", "to": TO, "skip_already_sent": True}
    assert "still going" in await turn(tenant, provider, run, ("send_campaign_email", rest))

    await tenant.post(f"/v1/runs/{heir['id']}/cancel")
    await send(tenant, provider, **rest)
    assert mailbox.recipients == TO


async def test_a_sender_that_changes_meanwhile_is_put_to_a_person_again(server, tenant, provider, mailbox):
    run, heir = await scheduled(tenant, provider)
    [connection] = await tenant.list("/v1/connections")
    await tenant.put(
        f"/v1/connections/{connection['name']}", {**mailbox.connection, "postal_address": "Oslo"}
    )
    await time_passes(server, heir)

    async def asked_again():
        return await tenant.list("/v1/approvals", status="pending")

    [approval] = await eventually(asked_again)
    assert approval["preview"]["warnings"][0].startswith("Asked again: The postal address")
    await turn(tenant, provider, run)
    assert mailbox.connections == 0
    await tenant.decide(approval, "edit", arguments={**approval["arguments"], "send_at": None})
    await tenant.reaches(heir, "completed")
    assert [("Oslo" in mail.text) for mail in mailbox.mails] == [True] * 3


async def test_it_outlives_kills_before_and_during_it(own_server, own_tenant, provider, mailbox):
    ordeal = Ordeal(own_tenant, provider, mailbox, 300)
    await ordeal.prepare()
    approval = ordeal.run["approvals"][0]
    later = {**approval["arguments"], "send_at": in_an_hour().isoformat()}
    await own_tenant.decide(approval, "edit", arguments=later)
    heir = await waiting(own_tenant, await own_tenant.reaches(ordeal.run, "completed"))
    own_server.kill()
    await time_passes(own_server, heir)
    await asyncio.to_thread(own_server.start)
    await mailbox.wait_for(100, timeout=60)
    own_server.kill()
    await asyncio.to_thread(own_server.start)

    heir = await own_tenant.reaches(heir, "completed")
    counts = await ordeal.account()
    assert counts["outcome_unknown"] <= 3
    assert (len(heir["effects"]), heir["effect_counts"]["done"]) == (200, counts["sent"])
