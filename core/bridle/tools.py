"""Tools: typed functions with a declared effect."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints, overload

import msgspec
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from bridle.errors import DeclarationError, InvalidArguments, RunError, StalePlan
from bridle.messages import Value
from bridle.models import ToolSpec
from bridle.plain import plain, same_but_for_order
from bridle.plans import ALL_DECISIONS, Decision, Plan
from bridle.run import Run

Function = TypeVar("Function", bound=Callable[..., Any])

_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")
_PROBLEMS_SHOWN = 10


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    SEND = "send"
    PUBLISH = "publish"
    SPEND = "spend"

    @property
    def gated(self) -> bool:
        return self not in (Effect.READ, Effect.WRITE)


class _Half:
    """A function, sync or async, that is handed the `Run` if one of its parameters has that type."""

    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function)
        self.run_parameter: str | None = None
        self.parameters: dict[str, tuple[Any, Any]] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in hints or parameter.kind not in (
                parameter.POSITIONAL_OR_KEYWORD,
                parameter.KEYWORD_ONLY,
            ):
                raise DeclarationError(
                    f"{function.__name__}: `{name}` must be a named parameter with a type."
                )
            if hints[name] is Run:
                self.run_parameter = name
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                self.parameters[name] = (_described(hints[name]), default)

    async def __call__(self, run: Run, arguments: dict[str, Any]) -> Any:
        if self.run_parameter:
            arguments = {**arguments, self.run_parameter: run}
        if self.is_async:
            return await self.function(**arguments)
        return await asyncio.to_thread(self.function, **arguments)


class _ExecuteHalf(_Half):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        if len(self.parameters) != 1:
            raise DeclarationError(f"{function.__name__} must take one parameter for the plan's details.")
        [(self.details_parameter, (hint, _))] = self.parameters.items()
        self.details_type: TypeAdapter[Any] = TypeAdapter(hint)


def _described(hint: Any) -> Any:
    """Read the string in `Annotated[int, "What it is."]` as the parameter's description."""
    if get_origin(hint) is not Annotated:
        return hint
    base, *notes = get_args(hint)
    return Annotated[base, *(Field(description=note) if isinstance(note, str) else note for note in notes)]


class _SchemaWithoutTitles(GenerateJsonSchema):
    """Titles only repeat names, and the tenant pays for every token."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Tool:
    """Made by `@tool`. A gated tool's function is its prepare half, and `executes` adds the other."""

    max_calls: int | None = None
    fetches: tuple[str, ...] = ()
    finds_links = False
    own_effects = False

    def __init__(
        self,
        function: Callable[..., Any],
        effect: Effect,
        decisions: tuple[Decision, ...],
        timeout: float,
        max_calls: int | None,
        fetches: tuple[str, ...] = (),
        finds_links: bool = False,
    ) -> None:
        name, first = function.__name__, _Half(function)
        if unknown := set(fetches) - set(first.parameters):
            raise DeclarationError(f"Tool {name} has no parameter {min(unknown)} to fetch.")
        self._declare(name, inspect.getdoc(function) or "", first, effect, decisions, timeout)
        self._parameters = first.parameters
        self.max_calls = max_calls
        self.fetches = fetches
        self.finds_links = finds_links or bool(fetches)

    def _declare(
        self,
        name: str,
        description: str,
        first: Callable[[Run, dict[str, Any]], Awaitable[Any]],
        effect: Effect,
        decisions: tuple[Decision, ...],
        timeout: float,
    ) -> None:
        if not _NAME.fullmatch(name) or not description:
            raise DeclarationError(f"Tool {name} needs a docstring, and a name of up to 64 ASCII characters.")
        if not {"approve", "reject"} <= set(decisions) <= set(ALL_DECISIONS):
            raise DeclarationError(f"Tool {name} must allow approve and reject, and may allow edit.")
        self.name, self.description = name, description
        self.effect = Effect(effect)
        self.decisions = decisions
        self.timeout = timeout
        self._first = first
        self._second: _ExecuteHalf | None = None

    def __repr__(self) -> str:
        return f"<Tool {self.name} ({self.effect})>"

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        """Made on first use, like the schema: a hundred tools' would take a tenth of a server's start."""
        # Aliases let a parameter take a name that BaseModel uses itself, such as `copy` or `json`.
        fields: dict[str, Any] = {
            f"{parameter}_": (Annotated[hint, Field(alias=parameter)], default)
            for parameter, (hint, default) in self._parameters.items()
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self._arguments.model_json_schema(schema_generator=_SchemaWithoutTitles)
        del schema["title"]
        return schema

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, msgspec.Raw(msgspec.json.encode(self.schema)))

    @property
    def has_halves(self) -> bool:
        return self._second is not None

    def executes(self, *, own_effects: bool = False) -> Callable[[Function], Function]:
        """Declare the half that carries out a plan. Its one parameter, besides `run`, gets the details.

        The whole half counts as one effect, under the tool's timeout. With `own_effects` it calls
        `run.effect` for each change itself, sets its own timeouts, and may be started again.
        """

        def declare(function: Function) -> Function:
            self._second, self.own_effects = _ExecuteHalf(function), own_effects
            return function

        return declare

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function's own types, or `InvalidArguments` that says what to change."""
        try:
            checked = self._arguments.model_validate(arguments)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors(include_url=False)[:_PROBLEMS_SHOWN]
            ]
            raise InvalidArguments(f"Invalid arguments for {self.name}. {'; '.join(problems)}.") from None
        return {name[:-1]: value for name, value in vars(checked).items()}

    async def prepare(self, run: Run, arguments: dict[str, Any]) -> Plan:
        """What this call would do. It has no effect. A tool with one half simply plans its arguments."""
        checked = self.validate(arguments)
        if self._second is None:
            # Defaults are spelled out, so that the person sees them and a later change cannot alter them.
            plan = Plan(f"Run {self.name}", {name: arguments.get(name, checked[name]) for name in checked})
        elif not isinstance(plan := await self._first(run, checked), Plan):
            raise RunError("tool_error", f"{self.name} has an execute half, so it must return a Plan.")
        plan = msgspec.convert(plain(plan.replace(details=plain(plan.details))), Plan)
        try:
            self.bind(plan.details)
        except StalePlan:
            # Otherwise each approval would find the plan stale, and the person be asked for ever.
            problem = f"The plan of {self.name} does not fit the types that the tool declares for it."
            raise RunError("tool_error", problem) from None
        return plan

    def bind(self, details: Any) -> dict[str, Any]:
        """The arguments for `execute`, from a stored plan's details."""
        # A field that was added or dropped since would make it do something that nobody saw.
        with suppress(ValidationError, InvalidArguments):
            if self._second:
                value = self._second.details_type.validate_python(details)
                if same_but_for_order(plain(value), details):
                    return {self._second.details_parameter: value}
            elif (arguments := self.validate(details)).keys() == details.keys():
                return arguments
        raise StalePlan(f"The tool {self.name} has changed since this was proposed.")

    async def execute(self, run: Run, arguments: dict[str, Any]) -> Any:
        """Do the work. Only the executor calls this: it holds the gate."""
        return await (self._second or self._first)(run, arguments)


class ToolUse(Value, frozen=True):
    """A call on its way through the layers to its tool. If `edited`, a person chose the arguments.

    A layer adds `warnings` for whoever approves it, and with `must_ask` has a person asked in any case.
    """

    id: str
    tool: Tool
    arguments: dict[str, Any]
    edited: bool = False
    warnings: tuple[str, ...] = ()
    must_ask: bool = False


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    effect: Effect = ...,
    decisions: tuple[Decision, ...] = ...,
    timeout: float = ...,
    max_calls: int | None = ...,
    fetches: tuple[str, ...] = ...,
    finds_links: bool = ...,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    effect: Effect = Effect.READ,
    decisions: tuple[Decision, ...] = ALL_DECISIONS,
    timeout: float = 60,
    max_calls: int | None = None,
    fetches: tuple[str, ...] = (),
    finds_links: bool = False,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a tool from a typed function. Its docstring tells the model what it is for.

    A plain `def` runs in a thread. `max_calls` caps its uses in one run, where `CallLimits` is declared.
    `fetches` names the parameters that hold URLs which it will request. The links in such a tool's results
    may be followed, as may those of a search that declares `finds_links`.
    """

    def declare(function: Callable[..., Any]) -> Tool:
        return Tool(function, effect, decisions, timeout, max_calls, fetches, finds_links)

    return declare(function) if function else declare
