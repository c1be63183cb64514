"""Tools that are made from data, such as those that one tenant brings."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from bridle.errors import InvalidArguments
from bridle.plans import ALL_DECISIONS
from bridle.run import Run
from bridle.tools import Effect, Tool


class SchemaTool(Tool):
    """A tool whose parameters are a JSON Schema. `function` gets the run and the arguments as a dict.

    `problems` says why arguments do not fit. It runs in a thread, since a stranger's schema may be slow.
    """

    def __init__(
        self,
        function: Callable[[Run, dict[str, Any]], Awaitable[Any]],
        *,
        name: str,
        description: str,
        schema: dict[str, Any],
        problems: Callable[[dict[str, Any]], list[str]],
        effect: Effect,
        timeout: float = 60,
    ) -> None:
        async def checked(run: Run, arguments: dict[str, Any]) -> Any:
            if found := await asyncio.to_thread(problems, arguments):
                raise InvalidArguments(f"Invalid arguments for {name}. {' '.join(found)}")
            return await function(run, arguments)

        self._declare(name, description, checked, effect, ALL_DECISIONS, timeout)
        self.schema = schema

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """They have no types to be converted to, and are checked on their way to the function."""
        return arguments
