"""What can go wrong in a run, sorted by who hears of it."""

from enum import StrEnum

from bridle.text import clean


class DeclarationError(Exception):
    """An agent, tool or layer is declared wrongly. Its author hears of it, at import."""


class RunError(Exception):
    """Fails the run. The caller sees `code` and `message`, so the message names a cause and a remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = clean(message)


class HostUnavailable(Exception):
    """What the run is kept in did not answer. The run does not fail, but goes on from its last commit."""


class Fault(StrEnum):
    """The classes that every provider's errors fall into."""

    AUTH = "provider_auth"
    OUT_OF_CREDIT = "provider_out_of_credit"
    RATE_LIMITED = "provider_rate_limited"
    TIMEOUT = "provider_timeout"
    UNAVAILABLE = "provider_unavailable"
    INVALID_REQUEST = "provider_invalid_request"
    CONTEXT_OVERFLOW = "context_overflow"
    CONTENT_FILTERED = "content_filtered"
    UNKNOWN_MODEL = "unknown_model"
    UNKNOWN_PRICE = "unknown_price"
    MODEL_NOT_ALLOWED = "model_not_allowed"
    DESTINATION_REFUSED = "destination_refused"


_PASSING = (Fault.RATE_LIMITED, Fault.TIMEOUT, Fault.UNAVAILABLE)


class ModelError(RunError):
    """A model call failed. Layers may retry it or fall back; otherwise it fails the run.

    `transient` is whether the same request may succeed a little later. By default the fault decides.
    """

    def __init__(
        self, fault: Fault, message: str, *, retry_after: float | None = None, transient: bool | None = None
    ) -> None:
        super().__init__(fault.value, message)
        self.fault = fault
        self.retry_after = retry_after
        self.transient = fault in _PASSING if transient is None else transient

    @property
    def blames_content(self) -> bool:
        """Whether the messages were at fault, rather than the endpoint."""
        return self.fault in (Fault.INVALID_REQUEST, Fault.CONTEXT_OVERFLOW, Fault.CONTENT_FILTERED)


class ToolError(Exception):
    """A call definitely did not do its work. The model gets the message and the conversation goes on."""

    notes: tuple[str, ...] = ()  # Layers that it passes may add to these, as they do to a result's.

    def __init__(self, message: str, *, transient: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.message = clean(message)
        self.transient = transient
        self.retry_after = retry_after


class InvalidArguments(ToolError):
    """The arguments do not fit the tool."""


class StalePlan(ToolError):
    """What the person approved no longer holds, so they must be asked again."""


class OutcomeUnknown(ToolError):
    """An effect was started and no result came back. It may have happened, so it is not tried again."""
