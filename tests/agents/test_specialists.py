import pytest

from bridle import DeclarationError, Effect
from bridle_agents import SPECIALISTS, specialists

AGENTS = {agent.name: agent for agent in SPECIALISTS}
TOOLS = {tool.name: tool for agent in SPECIALISTS for tool in agent.own_tools}


def test_the_strategist_holds_every_read_tool_and_no_other():
    assert {tool.name for tool in AGENTS["strategy"].own_tools} == {
        name for name, tool in TOOLS.items() if tool.effect is Effect.READ
    }


def test_the_strategist_also_holds_the_read_tools_that_other_agents_layers_bring():
    held = {name for agent in SPECIALISTS for name, tool in agent.tools.items() if tool.effect is Effect.READ}
    assert held - set(AGENTS["strategy"].tools) == set()


def test_the_tools_that_the_api_promises_are_there():
    promised = {
        ("seo", "audit_page"): ["url"],
        ("email", "send_campaign_email"): ["subject", "body"],
        ("ads", "build_utm_link"): ["url", "source", "medium", "campaign"],
    }
    assert {
        (agent, tool): AGENTS[agent].tools[tool].schema["required"] for agent, tool in promised
    } == promised


def unbounded(schema):
    if isinstance(schema, list):
        return [found for each in schema for found in unbounded(each)]
    if not isinstance(schema, dict):
        return []
    is_open = schema.get("type") in ("string", "array", "number", "integer") and not (
        {"maxLength", "maxItems", "maximum", "pattern", "enum", "format"} & set(schema)
    )
    return [schema] if is_open else unbounded(list(schema.values()))


@pytest.mark.parametrize("name", TOOLS)
def test_every_argument_states_its_bound(name):
    assert unbounded(TOOLS[name].schema) == []


def test_a_specialists_file_that_lacks_its_agent_is_named(tmp_path, monkeypatch):
    (tmp_path / "webinars.py").write_text("webinar = None")
    monkeypatch.setattr(specialists, "__path__", [str(tmp_path)])
    with pytest.raises(DeclarationError, match=r"specialists/webinars\.py: .* no attribute 'webinars'"):
        from bridle_agents import SPECIALISTS  # noqa: F401
