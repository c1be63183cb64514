"""The innermost end of a tool step. It keeps the gate itself, whatever the layers did."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from bridle.errors import OutcomeUnknown, RunError, StalePlan, ToolError
from bridle.history import Wait
from bridle.later import Later, continuations, hand_on
from bridle.messages import ToolResult
from bridle.plain import plain
from bridle.plans import Plan, Proposal
from bridle.run import Run, current_step, in_tool
from bridle.signals import Jump, Waiting, gravest
from bridle.tools import Effect, Tool, ToolUse

T = TypeVar("T")


async def propose(run: Run, use: ToolUse) -> Proposal:
    """Prepare a call, ready to be put to a person."""
    decisions = run.agent.decisions(use.tool) or use.tool.decisions
    return Proposal(use.id, use.tool.name, use.arguments, await _prepare(run, use), decisions)


async def execute(run: Run, use: ToolUse) -> Any:
    """Run the tool and return its JSON value. A call that was put to a person runs only as approved."""
    tool = use.tool
    plan = _approved_plan(run, use)
    was_approved = plan is not None
    if was_approved and (handed_on := continuations(run).get(use.id)):
        return await hand_on(run, use.id, handed_on.until)
    if was_approved and run.history.doubted and _approval_id(run, use) in run.history.doubted:
        raise StalePlan(
            "It was approved before the data was restored, so it may have been carried out already."
        )
    if plan is None and tool.has_halves:
        plan = await _prepare(run, use)
    arguments = tool.bind(plan.details) if plan else tool.validate(use.arguments)
    if tool.own_effects:
        try:
            return plain(await _contained(tool, tool.execute(run, arguments)))
        except Later as later:
            if run.history.approved or not was_approved:
                raise
            return await hand_on(run, use.id, later.until)
    if tool.effect is Effect.READ:
        return plain(await _in_time(tool, tool.execute(run, arguments)))
    return await run.effect(tool.name, lambda: _in_time(tool, tool.execute(run, arguments), is_effect=True))


async def execute_to_result(run: Run, use: ToolUse) -> ToolResult:
    value = await execute(run, use)
    return ToolResult(
        use.id, use.tool.name, value if isinstance(value, str) else msgspec.json.encode(value).decode()
    )


def _own_waits(run: Run, use: ToolUse) -> list[Wait]:
    """Only this step's own count, or a layer could borrow the id of a call that was approved earlier."""
    return [wait for wait in run.history.waits_of(use.id) if wait.asked.step == current_step.get().name]


def _approval_id(run: Run, use: ToolUse) -> str:
    return waits[-1].asked.id if (waits := _own_waits(run, use)) else ""


def _approved_plan(run: Run, use: ToolUse) -> Plan | None:
    waits = _own_waits(run, use)
    if not waits:
        approved = run.history.approved
        if approved and (approved.call_id, approved.tool) == (use.id, use.tool.name):
            return approved.plan
        if use.must_ask and not use.tool.effect.gated:
            raise ToolError(
                " ".join(("This call needs an approval that this agent cannot ask for.", *use.warnings))
            )
        if use.tool.effect.gated:
            raise RunError(
                "not_approved", f"{use.tool.name} reached its executor with no approval on record."
            )
        return None
    answer, proposal = waits[-1].answer, waits[-1].proposal
    if answer is None:
        raise Waiting
    if answer.status != "approved" or proposal.tool != use.tool.name:
        raise ToolError("A person did not approve this call, so it did not run.")
    return proposal.plan


async def _prepare(run: Run, use: ToolUse) -> Plan:
    return await _in_time(use.tool, use.tool.prepare(run, use.arguments))


async def _in_time(tool: Tool, work: Awaitable[T], *, is_effect: bool = False) -> T:
    try:
        async with asyncio.timeout(tool.timeout):
            return await _contained(tool, work, is_effect=is_effect)
    except TimeoutError:
        if is_effect:
            raise OutcomeUnknown(f"{tool.name} gave no result within {tool.timeout:g} seconds.") from None
        raise ToolError(f"{tool.name} timed out.", transient=True) from None


async def _contained(tool: Tool, work: Awaitable[T], *, is_effect: bool = False) -> T:
    """Await a tool's own code, which may fail its run but not steer it or stop the process."""
    entered = in_tool.set((current_step.get(None), set()))
    try:
        return await work
    except (BaseExceptionGroup, Jump, SystemExit, asyncio.CancelledError) as raised:
        error, task = gravest([raised]), asyncio.current_task()
        stray = isinstance(error, asyncio.CancelledError) and task and not task.cancelling()
        if stray or isinstance(error, Jump | SystemExit):
            problem = f"{tool.name} raised {type(error).__name__}, which a tool may not."
            raise RunError("tool_error", problem) from None
        if is_effect and isinstance(error, ToolError):
            # One task's refusal says nothing of what the others in its group did.
            raise OutcomeUnknown(f"A part of it failed: {error.message}") from None
        raise error from error.__cause__
    finally:
        with suppress(ValueError):  # Collected unfinished, outside its own context.
            in_tool.reset(entered)
