"""Keeps the model told of approved work that goes on in the background, and lets it stop that work."""

from typing import Annotated

from pydantic import Field

from bridle import Effect, Middleware, Run, ToolError, UserMessage, tool
from bridle.later import Continuations, Continued, Standing, continuations

RunId = Annotated[str, Field(max_length=100)]


@tool
async def check_background_run(run: Run, run_id: RunId) -> Standing:
    """See how far a scheduled or slow send has got, or read its final report."""
    return await run.use(Continuations).look(_of_this_thread(run, run_id))


@tool(effect=Effect.WRITE)
async def cancel_background_run(run: Run, run_id: RunId) -> Standing:
    """Stop a scheduled or slow send. To change one, stop it first and then propose it again."""
    await run.use(Continuations).cancel(_of_this_thread(run, run_id))
    return await run.use(Continuations).look(run_id)


class Background(Middleware):
    """For an agent with a tool that raises `Later`."""

    tools = (check_background_run, cancel_background_run)

    async def on_input(self, run: Run, message: UserMessage) -> UserMessage:
        for call_id, each in continuations(run).items():
            if each.reported:
                continue
            standing = await run.use(Continuations).look(each.run_id)
            note = f"[Background run {each.run_id} of {each.tool} {_in_words(standing)}]"
            if not (standing.ended and _is_in_view(run, note)):
                message = message.replace(notes=(*message.notes, note))
            elif not run.history.inputs:  # The run that had the note is over, so it will stay in view.
                run.record(Continued({**continuations(run), call_id: each.replace(reported=True)}))
        return message


def _is_in_view(run: Run, note: str) -> bool:
    """A note is lost with its message, if a guard or the provider refuses that."""
    return any(type(each) is UserMessage and note in each.notes for each in run.history.messages)


def _of_this_thread(run: Run, run_id: str) -> str:
    known = [each.run_id for each in continuations(run).values()]
    if run_id not in known:
        raise ToolError(f"This thread has no such background run. It has: {', '.join(known) or 'none'}.")
    return run_id


def _in_words(standing: Standing) -> str:
    """Without the result, which may quote outsiders and so must come as a tool's."""
    effects = ", ".join(f"{count} {outcome}" for outcome, count in standing.effect_counts.items()) or "none"
    if standing.ended:
        return f"has ended as {standing.status}. Effects: {effects}. check_background_run has its report."
    if standing.waits:
        state = f"waits until {standing.waits.at.isoformat(timespec='minutes')} ({standing.waits.reason})"
    else:
        state = "needs approval again" if standing.needs_approval else "is under way"
    return f"{state}. Effects so far: {effects}."
