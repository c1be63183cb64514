"""Most runs are of `bidder`, whose size does not change with the specialists' tools."""

import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.support.client import MODEL_KEY, eventually
from tests.support.provider import Call, Fail, Say

ROOMY = {"tokens_per_day": 1_000_000, "cost_per_month": "10"}


def output_limit(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


def spend_it_all(body):
    return Say("Long.", usage={"prompt_tokens": len(str(body)) // 4, "completion_tokens": output_limit(body)})


async def use_model(tenant, provider, **settings):
    saved = {"kind": "openai", "api_key": MODEL_KEY, "base_url": provider.url, "models": {"own": settings}}
    await tenant.put("/v1/providers/main", saved)
    await tenant.put("/v1/routing", {"default": ["main/own"]})


async def used_as_on_record(tenant):
    """The tokens used, once the counters, the runs and the calls are seen to agree."""
    used, runs = (await tenant.get("/v1/limits"))["used"], await tenant.list("/v1/runs", limit=1000)
    calls = [call for run in runs for call in await tenant.list(f"/v1/runs/{run['id']}/model-calls")]
    for records in (calls, [run["usage"] for run in runs]):
        tokens = sum(each["input_tokens"] + each["output_tokens"] for each in records)
        cost = sum(Decimal(each["cost"]) for each in records)
        assert (used["tokens_per_day"], used["tokens_per_month"]) == (tokens, tokens)
        assert (Decimal(used["cost_per_day"]), Decimal(used["cost_per_month"])) == (cost, cost)
    return used["tokens_per_day"]


async def test_a_call_is_settled_on_every_way_out(tenant, provider):
    await tenant.put("/v1/limits", ROOMY)
    provider.script(Call(("echo", {"text": "a"})), Fail(500), Say("Cut short here", cut_after=2), "Fine.")
    provider.script(Fail(401), Say("Half said", hold=asyncio.Event()))
    assert [(await tenant.run("lab"))["status"] for _ in range(2)] == ["completed", "failed"]
    before = await used_as_on_record(tenant)

    async with tenant.stream_run("lab") as stream:
        await stream.until("text.delta")
        reserved = (await tenant.get("/v1/limits"))["used"]["tokens_per_day"] - before
        await tenant.post(f"/v1/runs/{stream.seen[0]['run']['id']}/cancel")
        await stream.until("run.cancelled")

    assert 0 < await used_as_on_record(tenant) - before < output_limit(provider.requests[-1].body) < reserved


async def test_a_call_that_dies_with_its_node_is_charged_what_it_reserved(own_server, own_tenant, provider):
    await own_tenant.put("/v1/limits", ROOMY)
    provider.script(Say("Lost words", hold=asyncio.Event()))
    run = await own_tenant.run("bidder", background=True)
    await eventually(lambda: provider.requests)
    own_server.kill()
    own_server.start()

    assert (await own_tenant.wait(run))["status"] == "completed"
    lost, _ = await own_tenant.list(f"/v1/runs/{run['id']}/model-calls")
    assert (lost["error_code"], lost["output_tokens"]) == (
        "interrupted",
        output_limit(provider.requests[0].body),
    )
    await used_as_on_record(own_tenant)


@pytest.mark.parametrize(("budget", "amount"), [("tokens_per_day", 60_000), ("cost_per_month", "0.03")])
async def test_racing_runs_on_two_nodes_use_up_a_budget_and_never_pass_it(clients, provider, budget, amount):
    await clients[0].put("/v1/limits", {budget: amount})
    provider.respond = spend_it_all

    replies = await asyncio.gather(
        *(client.request("POST", "/v1/agents/bidder/runs", {"input": "Hi"}) for client in clients * 15)
    )

    refusals = [body.get("error", body) for reply in replies if (body := reply.json()).get("output") is None]
    assert refusals and {each["code"] for each in refusals} == {"budget_exceeded"}
    assert 0.9 < Decimal((await clients[1].get("/v1/limits"))["used"][budget]) / Decimal(amount) <= 1
    await used_as_on_record(clients[0])


async def test_calls_wait_for_others_reservations_rather_than_fail(tenant, provider):
    await tenant.put("/v1/limits", {"tokens_per_day": 30_000})
    hold = asyncio.Event()
    provider.respond = lambda _: Say(
        "Short one", hold=hold, usage={"prompt_tokens": 9, "completion_tokens": 1}
    )
    runs = [await tenant.run("bidder", background=True, expect=202) for _ in range(12)]
    await tenant.reaches(runs[-1], "running")

    await tenant.post(f"/v1/runs/{runs[-1]['id']}/cancel")
    await tenant.reaches(runs[-1], "cancelled")
    assert len(provider.requests) < 11
    hold.set()

    assert {(await tenant.wait(run))["status"] for run in runs[:-1]} == {"completed"}
    assert min(output_limit(request.body) for request in provider.requests) >= 4096
    await used_as_on_record(tenant)


async def test_earlier_spending_counts_and_a_refusal_says_when_to_return(admin, tenant, provider):
    provider.script(Say("Dear.", usage={"prompt_tokens": 4000, "completion_tokens": 1000}))
    await tenant.run("bidder")
    await admin.patch(f"/v1/tenants/{tenant.id}", {"limits": {"tokens_per_day": 5000}})
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(1)

    refusal = await tenant.run("bidder", expect=429)

    assert (refusal["code"], refusal["limit"]) == ("budget_exceeded", "tokens_per_day")
    assert abs(refusal["retry_after"] - (midnight - datetime.now(UTC)).total_seconds()) < 30
    await tenant.put("/v1/limits", {"cost_per_month": "0.0012"})
    refusal = await tenant.run("bidder", expect=429)
    assert refusal["limit"] == "cost_per_month" and "-01T00:00Z" in refusal["detail"]
    assert await used_as_on_record(tenant) == 5000


async def test_a_call_too_large_for_what_is_left_fails_its_run_and_says_its_size(tenant, provider):
    await tenant.put("/v1/limits", {"tokens_per_day": 20_000})

    error = (await tenant.run("bidder", "word " * 5000))["error"]

    assert error["code"] == "budget_exceeded" and provider.requests == []
    assert "tokens_per_day (20000 tokens) for a call that could use 2" in error["message"]
    assert (await tenant.run("bidder"))["status"] == "completed"


async def test_a_new_day_and_a_new_month_start_afresh(server, tenant, provider):
    await tenant.put("/v1/limits", {"tokens_per_day": 20_000, "tokens_per_month": 40_000})
    provider.respond = lambda _: Say("Dear.", usage={"prompt_tokens": 19_000, "completion_tokens": 1000})
    await tenant.run("bidder")
    assert (await tenant.run("bidder", expect=429))["limit"] == "tokens_per_day"

    await server.sql("UPDATE meters SET day = '2020-01-31' WHERE tenant_id = $1", tenant.id)
    assert (await tenant.run("bidder"))["status"] == "completed"
    await server.sql("UPDATE meters SET day = '2020-01-31' WHERE tenant_id = $1", tenant.id)
    assert (await tenant.run("bidder", expect=429))["limit"] == "tokens_per_month"
    await server.sql("UPDATE meters SET month = '2020-01' WHERE tenant_id = $1", tenant.id)

    assert (await tenant.run("bidder"))["status"] == "completed"
    assert (await tenant.get("/v1/limits"))["used"]["tokens_per_month"] == 20_000


async def test_a_cost_budget_refuses_an_unpriced_model_and_says_how_to_price_it(tenant, provider):
    await use_model(tenant, provider)
    await tenant.put("/v1/limits", {"tokens_per_day": 100_000})
    assert (await tenant.run("bidder"))["usage"]["cost"] is None
    await tenant.put("/v1/limits", {"cost_per_day": "1"})

    error = (await tenant.run("bidder"))["error"]

    assert error["code"] == "unknown_price" and len(provider.requests) == 1
    assert "PUT /v1/providers/main" in error["message"] and "input_price" in error["message"]
    await use_model(tenant, provider, input_price="0", output_price="0")
    assert (await tenant.run("bidder"))["status"] == "completed"
    assert (await tenant.post("/v1/providers/main/test"))["ok"]


@pytest.mark.parametrize("words", [1, 1500])
async def test_the_output_limit_fits_a_small_window(tenant, provider, words):
    await use_model(tenant, provider, context_window=4000)
    await tenant.put("/v1/limits", {"tokens_per_day": 1_000_000})

    run = await tenant.run("bidder", "word " * words)

    assert 2000 < run["usage"]["input_tokens"] + output_limit(provider.requests[0].body) <= 4000
