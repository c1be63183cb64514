"""`Run`: everything that a layer or a tool may know and do."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bridle.entries import Asked, Entry, Hold, Memo, State, Status, Summary
from bridle.errors import ModelError, OutcomeUnknown, RunError, StalePlan, ToolError
from bridle.history import History
from bridle.host import Cancel, Delivery, Intent, Journal, Ledger, Observer, Outcome
from bridle.ids import new_id
from bridle.messages import AssistantMessage, Text, ToolResult, UserMessage
from bridle.models import ModelRequest, Models
from bridle.plain import plain
from bridle.plans import Answer, ForChild, Proposal, Question, Request, Until
from bridle.signals import Abandoned, Cancelled, Waiting
from bridle.stack import through
from bridle.streaming import Draft, stream_reply
from bridle.team import Child, Children
from bridle.text import clean
from bridle.tracing import Trace

if TYPE_CHECKING:
    from bridle.agent import Agent

T = TypeVar("T")
S = TypeVar("S", bound=State)

_WAIT_PREFIXES = {Proposal: "apr", Question: "qst", ForChild: "wait", Until: "wait"}


class Step(NamedTuple):
    name: str
    tool: str | None = None


# Sibling tool calls share a run but not a step, and each has its own task.
current_step: ContextVar[Step] = ContextVar("current_step")
# While a tool's own code runs: its step, and the methods that it has called with no name.
in_tool: ContextVar[tuple[Step | None, set[str]]] = ContextVar("in_tool")


class Run:
    """One agent's turn on a thread.

    `model` and `output_schema` are what the request asked for, if anything. `depth` counts its ancestors.
    """

    def __init__(
        self,
        *,
        id: str,
        agent: "Agent",
        history: History,
        journal: Journal,
        ledger: Ledger,
        observer: Observer,
        services: Mapping[Any, object],
        model: str | None = None,
        output_schema: dict[str, Any] | None = None,
        depth: int = 0,
    ) -> None:
        self.id = id
        self.agent = agent
        self.model = model
        self.output_schema = output_schema
        self.depth = depth
        self.history = history
        self.ledger = ledger
        self.log = observer.log
        self._observer = observer
        self.draft = Draft(observer)
        self.cache: dict[object, Any] = {}  # For what a layer can work out again. It is never stored.
        self.leaving = False  # Set by the host to hand the run over before its next step or effect.
        self.traces: list[Trace] = []  # Of finished steps, until the host takes them to store.
        self._scope: asyncio.Timeout | None = None
        self._journal = journal
        self._services = services
        self._pending: list[Entry] = []
        self._taken: dict[str, bool] = {}  # Delivery ids, and whether a commit has removed each.
        self._unnamed: dict[tuple[str, str], tuple[Step, object]] = {}
        self._writing = asyncio.Lock()

    # For layers and tools.

    def use(self, service: Callable[..., T]) -> T:
        """This tenant's service of the given type. Ask each time, since settings can change in mid-run."""
        try:
            return self._services[service]  # type: ignore[return-value]
        except KeyError:
            problem = f"This run has no {service.__name__}; bind one to use it."
            raise RunError("service_missing", problem) from None

    def record(self, entry: State | Summary) -> None:
        """Keep state on the thread. It is visible at once, and stored with the next commit."""
        if isinstance(entry, Summary):
            self.append(entry.replace(state=tuple(self.history.state.values())))
        else:
            self.append(entry.pack())

    def latest(self, state: type[S]) -> S | None:
        recorded = self.history.state.get(state.kind)
        return state.unpack(recorded) if recorded else None

    async def result(self, call_id: str) -> ToolResult | None:
        """The stored result of one of this thread's calls, even if a summary now stands for it."""
        for message in reversed(self.history.messages):
            if type(message) is ToolResult and message.call_id == call_id:
                return message
        return await self._journal.result(call_id)

    async def memo(self, name: str, function: Callable[[], Awaitable[Any]]) -> Any:
        """`function`'s result as a JSON value, remembered for this step. A crash may make it run again."""
        step = current_step.get().name
        if (step, name) not in self.history.memos:
            value = plain(await function())
            if (step, name) not in self.history.memos:  # Another task of this step may have been quicker.
                self.append(Memo(step, name, value))
            await self.commit()
        return self.history.memos[step, name]

    async def effect(
        self, key: str, function: Callable[[], Awaitable[Any]], *, repeatable: bool = False
    ) -> Any:
        """Change the outside world, at most once for `key` in this step, and return the JSON result.

        `function` raises `ToolError` for a definite refusal, and a transient one may be tried again.
        Any other failure, or a crash, is `OutcomeUnknown`. `repeatable` says that repeats are harmless.
        """
        if self.leaving:
            raise Abandoned
        if self.cancel_requested:
            raise Cancelled
        step = current_step.get()
        return await uninterrupted(self._attempt(Intent(step.name, key, step.tool), function, repeatable))

    async def outcomes(self) -> dict[str, Outcome]:
        """This step's effects so far, by key, for a step that has started again."""
        return await self.ledger.outcomes(current_step.get().name)

    async def keys_in_doubt(self) -> list[str]:
        """The keys of this tool's effects whose outcome is unknown, in any of the tenant's runs."""
        return await self.ledger.unknown(current_step.get().tool or "")

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None:
        """Tell listeners how a tool is getting on. It is neither stored nor shown to the model."""
        self._observer.progress(current_step.get().name.partition(":")[2], clean(text), done, total)

    async def ask(self, question: Request, name: str = "") -> Answer:
        """Wait for a person. The step is left, and starts again once the answer is in.

        A step that asks more than once gives each question its own `name`.
        """
        step = current_step.get().name
        if not name:
            self._only_one("ask", question if isinstance(question, Question) else type(question))
        for wait in self.history.waits.values():
            if (wait.asked.step, wait.asked.name) == (step, name):
                if wait.answer is None:
                    raise Waiting
                return wait.answer
        if self.history.deferred:
            return Answer("", "withdrawn")  # Someone has spoken since, and the model should hear them first.
        self.append(Asked(new_id(_WAIT_PREFIXES[type(question)]), step, name, question))
        await self.commit()
        raise Waiting

    async def start_child(
        self, agent: str, prompt: str, *, thread_id: str | None = None, name: str = ""
    ) -> str:
        """The run of a new subagent, or of the one on `thread_id`. It is sent once for `name` in a step."""
        if not name:
            self._only_one("child", (agent, prompt))
        token = f"{self.id}/{current_step.get().name}/{name}"
        message = UserMessage((Text(clean(prompt)),), source="agent", author=self.agent.name)
        state = [recorded for recorded in self.history.state.values() if recorded.inherited]
        return await self.use(Children).send(token, agent, message, state, thread_id)

    async def wait_for_child(self, run_id: str) -> Child:
        """The child once it has ended, or as it stands if a person's message cuts the wait short."""
        await self.ask(ForChild(run_id), run_id)
        if not (child := await self.look_at_child(run_id)).waits:
            return child
        await self.use(Children).cancel(run_id)  # The message withdraws what it asked, as it does our own.
        return await self.look_at_child(run_id)

    async def look_at_child(self, run_id: str) -> Child:
        """The child as it stands. Its state that `rises` becomes this thread's too."""
        child = await self.use(Children).look(run_id)
        for recorded in child.state:
            if self.history.state.get(recorded.kind) != recorded:
                self.append(recorded)
        return child

    async def child(self, agent: str, prompt: str, name: str = "") -> Child:
        """Have a subagent do something, and wait for it. Its approvals surface in this run."""
        return await self.wait_for_child(await self.start_child(agent, prompt, name=name))

    async def consult(self, purpose: str, request: ModelRequest) -> AssistantMessage:
        """Call the tenant's cheap model, or its fallbacks. It is billed, and no listener sees it."""
        return await through(
            self.agent.side_layers, "on_model", self, request.replace(purpose=purpose), self._side_call
        )

    def _only_one(self, method: str, subject: object) -> None:
        """They replay by name, so a second one without a name would be given the first one's outcome."""
        step = current_step.get()
        earlier_step, earlier = self._unnamed.get((step.name, method), (None, None))
        # A step that starts again is a new `Step`. Within one, a layer that retries repeats the same call.
        repeated = earlier_step is step and earlier != subject
        tools_step, called = in_tool.get((None, set[str]()))
        if tools_step is step:
            repeated |= method in called
            called.add(method)
        if repeated:
            problem = f"One step made two `run.{method}` calls with no name. Give each its own `name`."
            raise RunError("tool_error" if step.tool else "layer_error", problem)
        self._unnamed[step.name, method] = step, subject

    async def _side_call(self, request: ModelRequest) -> AssistantMessage:
        models = self.use(Models)
        *preferred, last = models.routing.for_side_calls()
        for model in preferred:
            try:
                return await stream_reply(models, request.replace(model=model))
            except ModelError as error:
                self.log("model.fallback", model=model, purpose=request.purpose, error=error.code)
        return await stream_reply(models, request.replace(model=last))

    # For the loop and the host.

    @property
    def inbox(self) -> list[Delivery]:
        return [delivery for delivery in self._journal.inbox if delivery.id not in self._taken]

    @property
    def cancel_requested(self) -> bool:
        return any(isinstance(delivery.item, Cancel) for delivery in self._journal.inbox)

    def has_news(self, status: Status) -> bool:
        """Whether anything has arrived that should keep the run from closing with this status."""
        if status.status == "paused":
            # A message whose own step waits for a person is no news, and nor are those behind it.
            stuck = any(self.history.waits[id].asked.step.startswith("input:") for id in status.waiting_for)
            return any(not (stuck and isinstance(delivery.item, UserMessage)) for delivery in self.inbox)
        return any(isinstance(delivery.item, UserMessage | Hold) for delivery in self.inbox)

    async def withdraw_waits(self) -> None:
        await self._journal.end_waits(self.history.pending)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """A block that `interrupt` ends with `Cancelled`. An expiring timeout is asyncio's cancel scope."""
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self._scope and self._scope.expired():
                raise Cancelled from None
            raise
        finally:
            self._scope = None

    def interrupt(self) -> None:
        """Break off the current step. A commit or an effect that is under way finishes first."""
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)

    def append(self, entry: Entry) -> None:
        self.history.apply(entry)
        self._pending.append(entry)

    def take(self, delivery: Delivery) -> None:
        self._taken[delivery.id] = False

    async def commit(self) -> None:
        if self._pending:
            await uninterrupted(self._write())

    async def close(self, status: Status) -> bool:
        """Pause or end the run, unless something new is in its inbox."""
        return await uninterrupted(self._write(status, self.inbox))

    async def _write(self, status: Status | None = None, known: list[Delivery] | None = None) -> bool:
        async with self._writing:
            entries = self._pending.copy()
            taken = [delivery_id for delivery_id, removed in self._taken.items() if not removed]
            if status is not None:
                if self.inbox != known or not await self._journal.close(entries, taken, status):
                    return False
            elif entries:  # A sibling's commit may have carried them already.
                await self._journal.commit(entries, taken)
            else:
                return True
            del self._pending[: len(entries)]
            self._taken.update(dict.fromkeys(taken, True))
            return True

    async def _attempt(self, intent: Intent, function: Callable[[], Awaitable[Any]], repeatable: bool) -> Any:
        outcome = await self.ledger.intend(intent, repeatable=repeatable)
        if outcome is None:
            try:
                outcome = Outcome("done", self._receipt(intent, await function()))
            except OutcomeUnknown as doubt:
                outcome = Outcome("outcome_unknown", detail=doubt.message)
            except ToolError as refusal:
                retryable = refusal.transient or isinstance(refusal, StalePlan)
                await self._settle(intent, Outcome("failed", detail=refusal.message, retryable=retryable))
                raise
            except Exception as error:
                self.log("effect.broke", tool=intent.tool, exc_info=error)
                outcome = Outcome("outcome_unknown", detail=f"It broke off with {type(error).__name__}.")
            await self._settle(intent, outcome)
        if outcome.status == "failed":
            raise ToolError(outcome.detail or "It was refused.")
        if outcome.status == "outcome_unknown":
            cause = outcome.detail or "It was interrupted before its result was recorded."
            advice = "It may have happened" + ("." if repeatable else ", so it was not repeated.")
            raise OutcomeUnknown(f"outcome_unknown: {cause} {advice}", transient=repeatable)
        return outcome.result

    def _receipt(self, intent: Intent, result: Any) -> Any:
        """An effect that returned is done, even if what it returned cannot be kept."""
        try:
            return plain(result)
        except Exception as error:
            self.log("effect.result_dropped", tool=intent.tool, exc_info=error)
            return None

    async def _settle(self, intent: Intent, outcome: Outcome) -> None:
        await self.ledger.settle(intent, outcome)
        self.log("effect.settled", tool=intent.tool, status=outcome.status)


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Let `work` finish before a cancellation goes through, so that its result is never in doubt."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.shield(task), return_exceptions=True)
        raise
