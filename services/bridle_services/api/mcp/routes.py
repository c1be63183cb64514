"""The tools of a tenant's MCP servers, and an owner's consent to them."""

import asyncio
from typing import Any

import msgspec

from bridle import ToolError
from bridle_agents.tools.mcp.calling import mcp_tool
from bridle_agents.tools.mcp.fitting import name_for, obstacle
from bridle_infra.connectors.mcp.connection import McpConnection
from bridle_infra.connectors.mcp.definitions import Consent, Definition, Grant
from bridle_middleware.guards.planted import looks_planted
from bridle_services.api import saved
from bridle_services.api.agents.routes import find_agent
from bridle_services.api.auth import Caller, Owner
from bridle_services.api.mcp.schemas import McpTool, ToolChoice, ToolChoices, ToolConsent, ToolConsents
from bridle_services.api.paging import Page, PagedByName, page_by_name
from bridle_services.api.problems import Problem, failed_outside
from bridle_services.api.route import router
from bridle_services.configs import TenantConfig
from bridle_services.own_tools import CONSENT

routes = router("mcp")

_MOST_FOR_A_TENANT = 300  # They are loaded again at each change of its settings.
_MOST_FOR_AN_AGENT = 128  # OpenAI refuses a request with more.
_PLANTED = "Its definition seems to hold instructions for the model. Read all of it before you consent."


@routes.get("/connections/{name}/tools")
async def list_mcp_tools(caller: Owner, name: str, paging: PagedByName) -> Page[McpTool]:
    """Asks the server for its tools, and compares them with what was consented to."""
    config = await caller.config()
    live, grants = await _live(caller, _find(config, name)), config.consents.grants(name)
    reviews = (_reviewed(live.get(tool), grants.get(tool)) for tool in live.keys() | grants.keys())
    return page_by_name(await asyncio.to_thread(list, reviews), paging)


@routes.put("/connections/{name}/tools")
async def consent_to_mcp_tools(caller: Owner, name: str, body: ToolChoices) -> ToolConsents:
    """Gives these tools to these agents. The server is asked only if a definition is new to the consent."""
    config = await caller.config()
    connection, earlier = _find(config, name), config.consents.grants(name)
    elsewhere = sum(len(each.tools) for other, each in config.consents.items() if other != name)
    if elsewhere + len(body.tools) > _MOST_FOR_A_TENANT:
        raise Problem(422, "too_many", f"A tenant has at most {_MOST_FOR_A_TENANT} MCP tools. Choose fewer.")
    known = {tool: grant.definition for tool, grant in earlier.items()}
    if new := [tool for tool, choice in body.tools.items() if not _is_chosen(known.get(tool), choice)]:
        live = await _live(caller, connection)
        for tool in new:
            known[tool] = await _usable(tool, live.get(tool), body.tools[tool])
    taken = {tool for agent in config.agents.values() for tool in agent.tools}
    grants = {}
    for tool, choice in body.tools.items():
        taken.add(offered_as := earlier[tool].offered_as if tool in earlier else name_for(name, tool, taken))
        agents = tuple(sorted(set(choice.agents)))
        grants[tool] = Grant(
            definition=known[tool], offered_as=offered_as, effect=choice.effect, agents=agents
        )
    _check_agents(caller, config, name, grants)
    await saved.save(caller, CONSENT, name, Consent(url=connection.url, tools=grants).model_dump(mode="json"))
    return ToolConsents(tools={tool: _consent(grant) for tool, grant in grants.items()})


@routes.delete("/connections/{name}/tools", status_code=204)
async def withdraw_mcp_tools(caller: Owner, name: str) -> None:
    """No agent has them from its next call, in runs under way too."""
    config = await caller.config()
    _find(config, name)
    if (CONSENT, name) in config.snapshot.settings:
        await saved.remove(caller, CONSENT, name)


def _find(config: TenantConfig, name: str) -> McpConnection:
    saved.find(config.snapshot, "connection", name)
    if not isinstance(connection := config.connections[name], McpConnection):
        raise Problem(
            422, "invalid_request", f"Only a connection of the kind mcp has tools, and {name} is not."
        )
    return connection


async def _live(caller: Caller, connection: McpConnection) -> dict[str, Definition]:
    try:
        return await (await connection.server(caller.platform.outbound)).tools()
    except ToolError as error:
        raise failed_outside("connection_failed", error) from None


def _is_chosen(definition: Definition | None, choice: ToolChoice) -> bool:
    return definition is not None and definition.fingerprint == choice.fingerprint


async def _usable(tool: str, definition: Definition | None, choice: ToolChoice) -> Definition:
    if definition is None:
        raise Problem(422, "tool_not_found", f"The server has no tool {tool!r}. GET this path to list them.")
    if not _is_chosen(definition, choice):
        raise Problem(
            409, "definition_changed", f"That is not the fingerprint of {tool} now. List and review it again."
        )
    if reason := await asyncio.to_thread(obstacle, definition):
        raise Problem(422, "tool_unusable", f"{tool} cannot be used. {reason}")
    return definition


def _check_agents(caller: Caller, config: TenantConfig, name: str, grants: dict[str, Grant]) -> None:
    tools = {tool: mcp_tool(name, grant) for tool, grant in grants.items()}
    replaced = {grant.offered_as for grant in config.consents.grants(name).values()}
    for agent in sorted({agent for grant in grants.values() for agent in grant.agents}):
        stock = find_agent(caller, agent, status=422)
        given = [tool for tool, grant in grants.items() if agent in grant.agents]
        if gated := [tool for tool in given if not stock.can_hold(tools[tool])]:
            raise Problem(
                422, "agent_cannot_ask", f"{agent} has no approval layer, so it cannot have {gated[0]}."
            )
        if len(config.agents[agent].tools.keys() - replaced) + len(given) > _MOST_FOR_AN_AGENT:
            raise Problem(
                422, "too_many", f"{agent} would have more than {_MOST_FOR_AN_AGENT} tools. Give it fewer."
            )


def _reviewed(live: Definition | None, grant: Grant | None) -> McpTool:
    status, warning = "removed", None
    if live and (warning := obstacle(live)):
        status = "unusable"
    elif live:
        status = "new"
        if grant:
            status = "consented" if grant.definition.fingerprint == live.fingerprint else "changed"
        warning = _PLANTED if looks_planted(f"{live.description}\n{live.parameters}") else None
    definition = live or (grant and grant.definition)
    assert definition
    review = {"name": definition.name, "status": status, "warnings": [warning] if warning else []}
    return McpTool.model_validate(_fields(definition) | review | {"consent": grant and _consent(grant)})


def _consent(grant: Grant) -> ToolConsent:
    return ToolConsent.model_validate(_fields(grant.definition) | dict(grant))


def _fields(definition: Definition) -> dict[str, Any]:
    return dict(definition) | {"parameters": msgspec.json.decode(definition.parameters)}
