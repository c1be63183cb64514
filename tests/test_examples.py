import asyncio
import sys
from textwrap import dedent

import pytest

from tests.support.client import admin_of, eventually, new_http, onboard
from tests.support.process import ROOT, Command, environment
from tests.support.provider import Call, Provider, Say

PACKAGE = {
    "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
    "acme-1.0.dist-info/entry_points.txt": """
        [bridle.plugins]
        coupons = examples.plugin
        broken = acme_broken
        misfit = acme_misfit:misfit
        bare = acme_misfit:bare
        discreet = acme_misfit:discreet
        vague = acme_misfit:vague
    """,
    "acme_broken.py": "raise RuntimeError('Its licence has run out.')",
    "acme_misfit.py": """
        from bridle import Agent, Before, Extension, Middleware, tool
        from bridle_middleware import Guardrails, Terms

        class Misfit(Middleware):
            order = (Before("PickModel", because="it says so"),)

        @tool
        def inspect(layer: Misfit) -> str:
            "No JSON can stand for its parameter."

        vague = Agent("vague", tools=[inspect])
        misfit = Extension(Misfit(), to=["seo"])
        bare = Agent("bare")
        discreet = Extension(Guardrails(input=[Terms("merger")]), to=["email"])
    """,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With the examples loaded by module, and through the entry points of an installed package."""
    folder = tmp_path_factory.mktemp("examples")
    for name, text in PACKAGE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(dedent(text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{folder}:{ROOT}", prepend=":")
        with Command(
            folder, arguments=["--agents", "examples.guard", "--agents", "examples.specialist"]
        ) as running:
            yield running


@pytest.fixture
async def provider():
    async with Provider() as running:
        yield running


@pytest.fixture
async def tenant(server, provider):
    async with new_http() as http:
        yield await onboard(admin_of(http, server), provider)


async def test_the_guard_refuses_for_every_agent_without_a_model_call(tenant, provider):
    runs = [await tenant.run(agent, "This is CONFIDENTIAL") for agent in ("ads", "webinars", "bare")]

    assert ({run["finish_reason"] for run in runs}, provider.requests) == ({"refused"}, [])


async def test_an_extensions_checks_apply_to_an_agent_that_has_guardrails_already(tenant):
    assert (await tenant.run("email", "Announce the merger"))["finish_reason"] == "refused"


async def test_the_plugin_brings_a_tool_instructions_and_state(tenant, provider):
    provider.script(Call(("list_coupons", {})))

    run = await tenant.run("ads", "Advertise SPRING20")

    assert ("tool", '["SPRING20"]') in await tenant.messages(run)
    assert "coupon code" in provider.requests[0].body["messages"][0]["content"]
    assert await tenant.get(f"/v1/threads/{run['thread_id']}/state") == {
        "example.coupons": {"codes": ["SPRING20"]}
    }
    assert "RememberCoupons" not in (await tenant.get("/v1/agents/email"))["middleware"]


async def test_the_new_specialist_computes_and_hands_off(tenant, provider):
    rates = {"attendees": 100, "signup_rate": 0.05, "show_rate": 0.5}
    provider.script(Call(("invitations_needed", rates)), Call(("hand_off", {"agent": "email"})))

    run = await tenant.run("webinars")

    assert (run["agent"], (await tenant.messages(run))[2]) == ("email", ("tool", "4000"))


async def test_a_broken_plugin_or_a_layer_that_does_not_fit_costs_only_its_own_agent(server, tenant):
    agents = [agent["name"] for agent in await tenant.list("/v1/agents")]

    assert not {"seo", "vague"} & set(agents) and {"ads", "email", "webinars"} < set(agents)
    assert await eventually(lambda: server.logs("Tool inspect"))
    reasons = {line.get("agent"): line["reason"] for line in server.logs("agents.disabled")}
    assert (reasons.keys(), reasons[None]) == ({None, "seo", "vague"}, "Its licence has run out.")


async def test_the_tenants_policy_holds_for_an_agent_that_declares_no_layer(tenant, provider):
    await tenant.put("/v1/policy", {"blocked_terms": ["merger"], "personal_data": {"email": "mask"}})

    refused = await tenant.run("bare", "About the Mérger")
    await tenant.run("bare", "Write to a@example.com")

    assert refused["finish_reason"] == "refused"
    assert [b"a@example.com" in request.raw for request in provider.requests] == [False]


async def test_an_agent_works_as_a_library(provider):
    provider.script(Say("Fresh bread daily."))
    env = environment() | {"OPENAI_API_KEY": "sk-test", "OPENAI_BASE_URL": provider.url}

    program = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "examples.library",
        "A headline",
        env=env,
        cwd=ROOT,
        stdout=asyncio.subprocess.PIPE,
    )

    assert (await program.communicate())[0].decode().endswith("Fresh bread daily.\n")
