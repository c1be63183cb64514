"""Sorts whatever goes wrong at any provider into one set of faults."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import aiohttp

from bridle.errors import Fault
from bridle_infra.models.redaction import without_secrets
from bridle_infra.outbound import DestinationRefused

MAX_ERROR_BYTES = 16_384
CHECK_ADDRESS = "Check the provider's base_url; for a compatible server it usually ends in /v1."


class Failure(Exception):
    """`cause` is our own phrase about the provider. `detail` is the provider's, and may hold a secret."""

    def __init__(
        self,
        fault: Fault,
        cause: str | None = None,
        *,
        detail: str = "",
        remedy: str | None = None,
        status: int | None = None,
        retry_after: float | None = None,
        transient: bool | None = None,
        blames_signatures: bool = False,
    ) -> None:
        super().__init__(fault.value)
        self.fault = fault
        self.cause = cause
        self.detail = detail
        self.remedy = remedy
        self.status = status
        self.retry_after = retry_after
        self.transient = transient
        self.blames_signatures = blames_signatures

    def hide(self, secrets: Iterable[str]) -> None:
        """For secrets that were made for this call. The saved ones are hidden in any case."""
        self.detail = without_secrets(self.detail, secrets)


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


# Statuses mislead: an empty account is a 429 at OpenAI and a 400 at Anthropic, and Gemini's bad key is
# a 400. So the wording is read first. Gemini's per-minute limit speaks of "quota" and "billing" too.
_OUT_OF_CREDIT = _any_of(
    "insufficient[_ ](quota|credits|balance|funds)",
    "credit[_ ]balance",
    "billing_(hard_limit|not_active|error|disabled)",
    "requires billing",
    "credits are depleted",
    "(spend|spending)[_ ](limit|cap)",
    "specified (workspace )?API usage limits",
)
_BAD_KEY = _any_of("api[_ ]key[_ ](not valid|invalid|expired)", "(invalid|incorrect)[_ ]api[_ ]key")
_OVERFLOW = _any_of(
    "context[_ ](length|window|size|limit)",
    "(prompt|input) is too long",
    "input token count.{0,40}exceeds",
    "maximum prompt length",
    "too many input tokens",
    "request_too_large",
)
_FILTERED = _any_of(
    "content[_ ](filter|policy|management policy)",
    "invalid_prompt",
    "was flagged",
    "policy_violation",
    "bio_policy",
)
_SIGNATURES = _any_of("thinking.{0,2} block", "encrypted[_ ]content", "thought[_ ]signature")
_NO_SUCH_MODEL = _any_of(
    "model_not_found",
    "model identifier is invalid",
    "not a valid model",
    "invalid[_ ]model",
    "model not exist",
    "on-demand throughput",
    "server is pinned to",
)
# An error in mid-stream has no status of its own, only a name.
_STATUS_BY_NAME = (
    (_any_of("rate[_ ]limit", "throttl", "resource_exhausted", "too_many_requests"), 429),
    (_any_of("authentication_error", "permission_(error|denied)", "unauthenticated", "accessdenied"), 401),
    (_any_of("timeout", "timed out", "deadline_exceeded"), 504),
    (_any_of("invalid_request", "invalid_argument", "validationexception"), 400),
    (_any_of('"code": "[a-z0-9_]*image', "data_residency_mismatch"), 400),
    (_any_of("not_found_error"), 404),
)
_SHOULD_RETRY = {"true": True, "false": False}
_GOOGLE_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')
_SECONDS = re.compile(r"\d{1,9}(\.\d+)?", re.ASCII)


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    text = body[:MAX_ERROR_BYTES].decode(errors="replace")
    if 300 <= status < 400:
        return not_an_api("answered with a redirect, which credentials never follow", status)
    is_page = text.lstrip().startswith("<")
    if status == 405 or (status == 404 and is_page):
        return not_an_api("has no model API at that address", status)
    text = "" if is_page else text
    fault = _fault(status, text)
    # OpenAI and Anthropic say whether to try again. An empty account stays empty, whatever they say.
    advice = None if fault is Fault.OUT_OF_CREDIT else _SHOULD_RETRY.get(headers.get("x-should-retry", ""))
    return Failure(
        fault,
        detail=_message(text),
        status=status,
        retry_after=_delay(headers, text),
        transient=advice,
        blames_signatures=status == 400 and bool(_SIGNATURES.search(text)),
    )


def from_stream(error: Any) -> Failure:
    """An error that came after a 200."""
    text = json.dumps(error, default=str)[:MAX_ERROR_BYTES]
    code = str(error.get("code")) if isinstance(error, dict) else ""
    named = (status for pattern, status in _STATUS_BY_NAME if pattern.search(text))
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else next(named, None)
    return Failure(_fault(status, text), detail=_message(text), retry_after=_delay({}, text))


def from_network(error: Exception) -> Failure:
    """aiohttp's own messages can quote a request's headers, so none of them is passed on."""
    match error:
        case DestinationRefused():
            return Failure(Fault.DESTINATION_REFUSED, remedy=str(error))
        case aiohttp.ClientConnectorDNSError():
            cause = "could not be reached, because its host name does not resolve"
        case aiohttp.ClientSSLError():
            cause = "could not be reached, because its TLS certificate or handshake was not accepted"
        case aiohttp.ClientConnectorError() | aiohttp.InvalidURL() | TimeoutError():
            cause = "could not be reached"
        case aiohttp.ClientResponseError():
            cause = "did not answer in HTTP"
        case _:
            return cut_short()
    return Failure(Fault.UNAVAILABLE, cause, remedy="Check the provider's address, or try again later.")


def cut_short() -> Failure:
    return Failure(Fault.UNAVAILABLE, "broke off before the reply was complete")


def malformed() -> Failure:
    return Failure(Fault.UNAVAILABLE, "sent a reply that could not be read")


def too_large(what: str) -> Failure:
    remedy = "Ask for less at once, or set the model's max_output_tokens."
    return Failure(Fault.INVALID_REQUEST, f"sent {what}", remedy=remedy)


def not_an_api(cause: str, status: int | None = None) -> Failure:
    return Failure(Fault.UNKNOWN_MODEL, cause, remedy=CHECK_ADDRESS, status=status)


def _fault(status: int | None, text: str) -> Fault:
    if status == 402 or _OUT_OF_CREDIT.search(text):
        return Fault.OUT_OF_CREDIT
    if status == 429:
        return Fault.RATE_LIMITED
    if status == 401 or _BAD_KEY.search(text):
        return Fault.AUTH
    if status == 413 or _OVERFLOW.search(text):
        return Fault.CONTEXT_OVERFLOW
    if _FILTERED.search(text):
        return Fault.CONTENT_FILTERED
    if status == 404 or _NO_SUCH_MODEL.search(text):
        return Fault.UNKNOWN_MODEL
    if status in (403, 407):
        return Fault.AUTH
    if status in (408, 504, 524):
        return Fault.TIMEOUT
    if status is None or status >= 500 or status in (409, 424, 498, 499):
        return Fault.UNAVAILABLE
    return Fault.INVALID_REQUEST


def _message(text: str) -> str:
    """The sentence inside an error body, wherever this provider puts it."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    while value and isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[0]
        else:
            names = ("error_description", "message", "Message", "error", "detail", "msg")
            value = next((value[name] for name in names if value.get(name)), None)
    return value if isinstance(value, str) else ""


def _delay(headers: Mapping[str, str], text: str) -> float | None:
    if _SECONDS.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    google = _GOOGLE_DELAY.search(text)
    after = headers.get("retry-after") or (google[1] if google else "")
    if _SECONDS.fullmatch(after):
        return float(after)
    try:
        return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(after)) else None
    except (ValueError, OverflowError):
        return None
