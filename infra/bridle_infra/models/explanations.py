"""Words a failure for the tenant: the model, the cause and the remedy, and never a secret."""

from bridle.errors import Fault, ModelError
from bridle_infra.models.endpoint import Endpoint
from bridle_infra.models.failures import Failure
from bridle_infra.models.redaction import without_secrets

_TRY_LATER = "Try again later, or add a fallback with PUT /v1/routing."
_WORDING = {
    Fault.AUTH: ("refused the credentials", "Save a key that may use this model with PUT /v1/providers/{}."),
    Fault.OUT_OF_CREDIT: ("says that the account is out of credit", "Add credit or raise its limit there."),
    Fault.RATE_LIMITED: ("is limiting the rate of requests", _TRY_LATER),
    Fault.TIMEOUT: ("timed out", _TRY_LATER),
    Fault.UNAVAILABLE: ("is unavailable", _TRY_LATER),
    Fault.INVALID_REQUEST: ("rejected the request", "Change the input, or use another model."),
    Fault.CONTEXT_OVERFLOW: (
        "says that the conversation is too long for the model",
        "Shorten the input, or give the model's real context_window with PUT /v1/providers/{}.",
    ),
    Fault.CONTENT_FILTERED: ("blocked the content", "Reword the input, or use another model."),
    Fault.UNKNOWN_MODEL: ("does not know this model", "Check the model's name and the provider's base_url."),
    Fault.DESTINATION_REFUSED: ("is at an address that is not allowed", "Check the provider's base_url."),
}


def explain(failure: Failure, endpoint: Endpoint) -> ModelError:
    cause, remedy = _WORDING[failure.fault]
    remedy = failure.remedy or remedy.format(endpoint.name.partition("/")[0])
    said = ""
    if endpoint.platform:
        # The provider's words could name the operator's account or address.
        remedy = _platform_remedy(ModelError(failure.fault, ""))
    elif detail := without_secrets(failure.detail, endpoint.secrets.values()):
        said = f' It said: "{detail}"'
    status = f" (HTTP {failure.status})" if failure.status else ""
    message = f"{endpoint.name}: the provider {failure.cause or cause}{status}. {remedy}{said}"
    return ModelError(failure.fault, message, retry_after=failure.retry_after, transient=failure.transient)


def _platform_remedy(error: ModelError) -> str:
    if error.blames_content:
        return _WORDING[Fault.INVALID_REQUEST][1]
    return _TRY_LATER if error.transient else "Tell the operator, or route to a provider of your own."
