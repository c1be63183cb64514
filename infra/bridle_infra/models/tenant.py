"""One tenant's models: which names it may use, and where each leads."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from bridle.errors import Fault, ModelError, RunError
from bridle.messages import AssistantMessage
from bridle.models import Health, ModelRequest, Routing
from bridle_infra.models.attempt import Attempt
from bridle_infra.models.catalogue import UNKNOWN_WINDOW, Catalogue, traits_of
from bridle_infra.models.embedding import EmbeddingRequest, Vector, embed
from bridle_infra.models.endpoint import Endpoint
from bridle_infra.models.fields import is_model_id
from bridle_infra.models.gathering import Gatherer
from bridle_infra.models.health import HealthRecords
from bridle_infra.models.providers import Provider
from bridle_infra.models.usage import Usage
from bridle_infra.models.watchdog import Timeouts
from bridle_infra.outbound import Outbound

PLATFORM = "platform"
_REMEMBERED_ENDPOINTS = 64


class Call(NamedTuple):
    """An attempt that has ended. An embedding has no `request`, and a failure no `reply`."""

    endpoint: Endpoint
    request: ModelRequest | None
    reply: AssistantMessage | None
    usage: Usage


@dataclass(frozen=True)
class Shared:
    """What all tenants' calls have in common."""

    outbound: Outbound
    catalogue: Catalogue
    platform: Mapping[str, Endpoint]
    health: HealthRecords
    timeouts: Timeouts
    on_call: Callable[[Call], None]
    gatherer: Gatherer = field(default_factory=Gatherer)


class TenantModels:
    def __init__(
        self,
        shared: Shared,
        tenant_id: str,
        providers: Mapping[str, Provider],
        routing: Routing | None,
        allowed_models: Sequence[str] | None,
    ) -> None:
        self.shared = shared
        self.tenant_id = tenant_id
        self.routing = routing
        self._providers = providers
        self._allowed = allowed_models
        self._endpoints: dict[str, Endpoint] = {}

    def check(self, model: str, *, for_routing: bool = False) -> Endpoint:
        """Raise `ModelError` unless the tenant may use `model`, or with `for_routing`, may route to it."""
        return (self._find if for_routing else self.endpoint)(model)

    def required_routing(self) -> Routing:
        if self.routing is None:
            raise RunError(
                "no_routing",
                "This tenant has no model to use. Save a provider with PUT /v1/providers/{name}, "
                'then choose its model with PUT /v1/routing {"default": ["{name}/{model}"]}.',
            )
        return self.routing

    def metered(self, meter: Callable[[Usage], None]) -> "MeteredModels":
        """The `Models` of one run. `meter` hears of each attempt once, before its reply or error."""
        return MeteredModels(self, meter)

    def endpoint(self, model: str) -> Endpoint:
        if known := self._endpoints.get(model):
            return known
        endpoint = self._find(model)
        if endpoint.platform and not (self.routing and model in self.routing.every_model()):
            raise ModelError(
                Fault.MODEL_NOT_ALLOWED,
                f"{model} uses the operator's key, so routing must name it. Add it with PUT /v1/routing.",
            )
        if len(self._endpoints) < _REMEMBERED_ENDPOINTS:  # Requests can name any number of models.
            self._endpoints[model] = endpoint
        return endpoint

    def _find(self, name: str) -> Endpoint:
        provider, _, model = name.partition("/")
        if not provider or not is_model_id(model):
            raise _unknown(f"{name[:100]!r} is not a model's name. Write it as provider/model.")
        endpoint = self._of_platform(name) if provider == PLATFORM else self._own(name, provider, model)
        if self._allowed is not None and not any(fnmatchcase(name, pattern) for pattern in self._allowed):
            raise ModelError(
                Fault.MODEL_NOT_ALLOWED,
                f"{name} is not among the models that the operator allows: {_listed(self._allowed)}. "
                "Use one of those, or ask the operator.",
            )
        return endpoint

    def _of_platform(self, name: str) -> Endpoint:
        if name not in self.shared.platform:
            raise _unknown(
                f"The operator does not offer {name}. On offer: {_listed([*self.shared.platform])}."
            )
        return self.shared.platform[name]

    def _own(self, name: str, provider_name: str, model: str) -> Endpoint:
        provider = self._providers.get(provider_name)
        if provider is None:
            raise _unknown(
                f"There is no provider named {provider_name[:100]!r} for {model}. Save one with "
                f"PUT /v1/providers/{{name}}, or use one of these: {_listed(sorted(self._providers))}."
            )
        if missing := provider.missing_secrets():
            remedy = f"Save it with PUT /v1/providers/{provider_name}."
            raise _unknown(f"{name} cannot be used, since its provider has no {missing[0]}. {remedy}")
        traits = traits_of(self.shared.catalogue, provider, model)
        return Endpoint(name, model, provider, traits, self.shared.outbound, platform=False)


class MeteredModels:
    """Implements `bridle.models.Models` and `Embeds`."""

    def __init__(self, tenant: TenantModels, meter: Callable[[Usage], None]) -> None:
        self._tenant = tenant
        self._meter = meter

    @property
    def routing(self) -> Routing:
        return self._tenant.required_routing()

    def context_window(self, model: str) -> int:
        try:
            return self._tenant.endpoint(model).traits.context_window
        except ModelError:
            return UNKNOWN_WINDOW

    def health(self, model: str) -> Health:
        try:
            return self._tenant.shared.health.of(self._tenant.tenant_id, self._tenant.endpoint(model))
        except ModelError:
            return Health()

    def stream(self, request: ModelRequest) -> AsyncGenerator[str | AssistantMessage, None]:
        endpoint = self._tenant.endpoint(request.model or self.routing.default[0])
        attempt = Attempt(endpoint, request, self._tenant.shared.timeouts, self._tenant.shared.gatherer)
        return attempt.stream(partial(self._report, endpoint, request))

    async def embed(self, request: EmbeddingRequest) -> list[Vector]:
        endpoint = self._tenant.endpoint(request.model)
        return await embed(endpoint, request, partial(self._report, endpoint, None))

    def _report(
        self,
        endpoint: Endpoint,
        request: ModelRequest | None,
        usage: Usage,
        error: ModelError | None,
        reply: AssistantMessage | None = None,
    ) -> None:
        health, tenant_id = self._tenant.shared.health, self._tenant.tenant_id
        if usage.error is None:
            health.succeeded(tenant_id, endpoint)
        elif error and not error.blames_content:
            health.failed(tenant_id, endpoint)
        self._meter(usage)
        self._tenant.shared.on_call(Call(endpoint, request, reply, usage))


def _unknown(message: str) -> ModelError:
    return ModelError(Fault.UNKNOWN_MODEL, message)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) or "none"
