"""What libraries log, as events."""

import logging
import re
import warnings

from bridle_infra.telemetry import events
from bridle_infra.telemetry.emitting import emit
from bridle_infra.telemetry.outages import report_outage

_MESSAGE_LENGTH = 300
_PLACEHOLDER = re.compile(r"%[-.\d]*[a-z]")


def hear_libraries() -> None:
    # Below WARNING, libraries log requests and their bodies.
    logging.basicConfig(handlers=[_FromLibraries()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # FastAPI causes and hides this while it declares a route, but our schemas are built later, on first use.
    warnings.filterwarnings("ignore", "The 'alias' attribute with value '(body|form)' was provided")


class _FromLibraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if not record.name.startswith("opentelemetry."):
            message = record.getMessage()
        elif record.name.startswith(("opentelemetry.exporter.", "opentelemetry.sdk._shared_internal")):
            return report_outage(events.CollectorAway(_without_values(record)))
        else:
            message = _without_values(record)
        kind = events.LibraryFailed if record.levelno >= logging.ERROR else events.LibraryWarned
        # Later lines hold the reprs of tasks and requests.
        return emit(kind(record.name, message.partition("\n")[0][:_MESSAGE_LENGTH]), error)


def _without_values(record: logging.LogRecord) -> str:
    """OpenTelemetry quotes its headers and its endpoint, and either may hold the collector's key."""
    shown = map(_harmless, record.args or ())
    return _PLACEHOLDER.sub(lambda _: next(shown, ""), str(record.msg))[:_MESSAGE_LENGTH]


def _harmless(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:g}"
    if isinstance(value, BaseException):
        return type(value).__name__
    return "span" if value in ("spans", "Span") else "[hidden]"
