"""The node itself, and what it depends on."""

from bridle_infra.telemetry.events.base import Bug, Event, Trouble


class ServerStarted(Event, frozen=True, tag="server.started"):
    """A node is listening."""

    host: str
    port: int
    node: str


class WorkerStarted(Event, frozen=True, tag="worker.started"):
    """A worker with no port is taking jobs."""

    node: str


class ServerStopping(Event, frozen=True, tag="server.stopping"):
    """A node has begun to drain."""


class AgentsDisabled(Bug, frozen=True, tag="agents.disabled"):
    """A module or an agent did not load. The rest are served."""

    reason: str
    module: str | None = None


class ExtensionUnused(Bug, frozen=True, tag="extension.unused"):
    """A plugin adds a layer to an agent that does not exist."""

    layer: str


class Outage(Trouble, frozen=True):
    cause: str


class DatabaseAway(Outage, frozen=True, tag="database.unavailable"):
    """The database is not answering. This is said once in 30 seconds, as are the next three."""


class RedisAway(Outage, frozen=True, tag="redis.unavailable"):
    """Redis is not answering."""


class CollectorAway(Outage, frozen=True, tag="collector.unavailable"):
    """Spans could not be exported, or some were dropped."""


class NewServerAway(Outage, frozen=True, tag="new_server.unavailable"):
    """The server that a tenant has moved to did not confirm an opt-out that was passed on."""


class RedisBroke(Bug, frozen=True, tag="redis.broke"):
    """The queue or the relay raised an exception, and starts again."""

    part: str


class TimerBroke(Bug, frozen=True, tag="timer.broke"):
    """One of the node's timers raised an exception, and goes on."""

    timer: str


class LinesDropped(Trouble, frozen=True, tag="logs.dropped"):
    """The log's reader fell too far behind."""

    lines: int


class LibraryWarned(Trouble, frozen=True, tag="library.warning"):
    """A library's warning: the start of its first line."""

    logger: str
    message: str


class LibraryFailed(Bug, frozen=True, tag="library.error"):
    """A library's error, in the same form."""

    logger: str
    message: str
