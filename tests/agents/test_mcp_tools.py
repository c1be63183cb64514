import asyncio
import json
import subprocess
import sys

import pytest

from bridle import Agent, OutcomeUnknown, ToolError, tool
from bridle_agents.tools.mcp.fitting import obstacle, problems, shown_schema
from bridle_infra.connectors.mcp.connection import McpConnection
from bridle_infra.connectors.mcp.definitions import Consent, Consents, Definition, Grant
from bridle_infra.outbound import Outbound
from bridle_middleware import Approval
from bridle_services.own_tools import with_own_tools
from tests.support.mcp_server import Network


def defined(schema, name="post"):
    return Definition(name=name, description="", parameters=json.dumps(schema), fingerprint="0")


def test_alternatives_at_the_top_are_hidden_from_providers_and_still_checked():
    branches = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "email")]
    definition = defined({"type": "object", "oneOf": branches})

    assert shown_schema(definition) == {
        "type": "object",
        "properties": {name: {"type": "string"} for name in ("id", "email")},
    }
    assert [bool(problems(definition, each)) for each in ({}, {"id": "1"})] == [True, False]


def test_a_pattern_that_cannot_be_matched_safely_is_left_to_the_server():
    properties = {"to": {"type": "string", "pattern": r"^(?!\.)\S+@\S+$"}, "pattern": {"pattern": "^(a+)+$"}}
    definition = defined({"type": "object", "properties": properties})

    assert (obstacle(definition), problems(definition, {"to": "a@example.com"})) == (None, [])
    assert problems(definition, {"to": 1}) and problems(definition, {"pattern": "a" * 100 + "!"})


@pytest.mark.parametrize(
    "schema",
    [{"$ref": "https://schemas.example/a"}, {"$ref": "#"}, {"properties": 1}, {"description": "x" * 32_000}],
)
def test_a_schema_that_cannot_be_checked_makes_its_tool_unusable(schema):
    assert obstacle(defined(schema)).startswith("Its schema")


def test_a_consent_gives_nothing_that_the_agents_have_since_outgrown():
    @tool
    def mcp_net_stock() -> str:
        """A plugin's tool that came after the consent."""

    agents = {
        "plain": Agent("plain", tools=[mcp_net_stock]),
        "gated": Agent("gated", middleware=[Approval()]),
    }
    grants = {
        name: Grant(
            definition=defined({}, name),
            offered_as=f"mcp_net_{name}",
            effect=effect,
            agents=(*agents, "gone"),
        )
        for name, effect in {"stock": "read", "count": "read", "post": "send"}.items()
    }

    own = with_own_tools(agents, Consents(net=Consent(url="https://mcp.example/", tools=grants)))

    assert {name: list(agent.tools) for name, agent in own.items()} == {
        "plain": ["mcp_net_stock", "mcp_net_count"],
        "gated": ["mcp_net_count", "mcp_net_post"],
    }
    assert own["plain"].tools["mcp_net_stock"] is mcp_net_stock and not agents["gated"].tools
    assert with_own_tools(agents, Consents()) is agents


async def test_a_private_server_is_out_of_reach_unless_the_operator_lists_it():
    outbound = Outbound()
    async with Network() as network:
        with pytest.raises(ToolError, match="not a public address"):
            await McpConnection(**network.connection).check(outbound)
    await outbound.close()
    assert network.requests == []


@pytest.mark.parametrize("older", [False, True])
async def test_a_call_that_outlasts_its_time_is_in_doubt(monkeypatch, older):
    outbound = Outbound(["127.0.0.1"])
    async with Network(older=older) as network:
        network.hold = asyncio.Event()
        server = await McpConnection(**network.connection).server(outbound)
        post = (await server.tools())["post"]
        monkeypatch.setattr("bridle_infra.connectors.mcp.session._CALL_SECONDS", 1)
        with pytest.raises(OutcomeUnknown, match="in time"):
            await server.call(post, {"text": "Hi"})
    await outbound.close()
    assert network.posts == ["Hi"]


@pytest.mark.parametrize(("older", "names"), [(False, ["a", "b", "c"]), (True, ["a", "b"])])
async def test_an_empty_cursor_ends_the_list_only_in_the_older_protocol(older, names):
    outbound = Outbound(["127.0.0.1"])
    async with Network(older=older) as network:
        network.pages = {None: (["a"], "1"), "1": ([], "2"), "2": (["b"], ""), "": (["c"], None)}
        tools = await (await McpConnection(**network.connection).server(outbound)).tools()
    await outbound.close()
    assert list(tools) == names


def test_the_server_starts_without_the_sdk():
    script = "import sys, bridle_services.api.mcp.routes; sys.exit('mcp' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
