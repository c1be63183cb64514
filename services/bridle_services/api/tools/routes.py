"""READ tools, called with no model."""

from typing import Annotated, Any

from fastapi import Body

from bridle import Agent, Effect, InvalidArguments, Tool, ToolError, ToolUse
from bridle.executor import execute
from bridle.history import History
from bridle.messages import ToolCall
from bridle.run import Step, current_step
from bridle_services.api.auth import Member
from bridle_services.api.problems import Problem, failed_outside
from bridle_services.api.route import router
from bridle_services.api.scratch import scratch_run
from bridle_services.api.shapes import Reply
from bridle_services.configs import TenantConfig

routes = router("tools")


class ToolReply(Reply):
    result: Any


@routes.post("/tools/{name}")
async def call_tool(
    caller: Member, name: str, arguments: Annotated[dict[str, Any] | None, Body()] = None
) -> ToolReply:
    """Runs a READ tool with these arguments."""
    agent, tool = _find(await caller.config(), name)
    call = ToolCall(name, arguments or {})
    current_step.set(Step(f"tool:{call.id}", name))
    try:
        async with scratch_run(caller, agent, History()) as run:
            return ToolReply(result=await execute(run, ToolUse(call.id, tool, call.arguments)))
    except InvalidArguments as error:
        raise Problem(422, "invalid_arguments", error.message) from None
    except ToolError as error:
        raise failed_outside("tool_failed", error) from None


def _find(config: TenantConfig, name: str) -> tuple[Agent, Tool]:
    # A layer's tools work on the state of a run, so they mean nothing outside one, whoever else holds them.
    of_layers = [
        tool
        for agent in config.team.values()
        for layer in agent.middleware
        for tool in layer.tools
        if tool.name == name
    ]
    holders = [
        (agent, agent.tools[name])
        for agent in config.team.values()
        if name in agent.tools
        and name not in config.adjustments.of(agent.name).disabled_tools
        and agent.tools[name] not in of_layers
    ]
    if not holders:
        raise Problem(
            404, "tool_not_found", f"There is no tool {name[:100]!r}. GET /v1/agents lists each agent's."
        )
    # A READ tool that any agent puts to a person must not be reachable around that gate.
    if any(tool.effect is not Effect.READ or agent.decisions(tool) for agent, tool in holders):
        raise Problem(
            403, "tool_needs_agent", f"{name} has an effect or needs approval. Ask its agent instead."
        )
    return holders[0]
