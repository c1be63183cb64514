"""Each tenant's settings as working objects, cached by revision."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
from cachetools import LRUCache
from pydantic import TypeAdapter

from bridle import Adjustments, Agent, Brand, Policy, Routing, Team
from bridle.adjustments import Adjustment
from bridle_infra.ad_spend import SpendCaps
from bridle_infra.connectors import Connection, Connections
from bridle_infra.connectors.oauth import AccountConnection, OAuthClient, Vendor
from bridle_infra.models import Gateway, Provider
from bridle_infra.notices import Notifier, Webhook
from bridle_infra.store import TenantStore
from bridle_infra.store.notices import Channel
from bridle_infra.store.projections import Terms
from bridle_infra.store.settings import Snapshot
from bridle_services.approval_rules import ApprovalRules
from bridle_services.limits import Limits, OperatorLimits
from bridle_services.own_tools import consents_in_force, with_own_tools
from bridle_services.retention import Retention

# The kinds of setting that hold credentials, by their stored names.
SHAPES: dict[str, TypeAdapter[Any]] = {
    "provider": TypeAdapter(Provider),
    "connection": TypeAdapter(Connection),
    "webhook": TypeAdapter(Webhook),
    "notifier": TypeAdapter(Notifier),
}

_TENANTS_CACHED = 4096


class TenantConfig:
    def __init__(
        self,
        tenant: TenantStore,
        snapshot: Snapshot,
        gateway: Gateway,
        agents: Mapping[str, Agent],
        clients: Mapping[Vendor, OAuthClient],
    ) -> None:
        self.snapshot = snapshot
        self.keys = tenant.suppressions.keys  # It keeps the key once it has read it.
        self.providers: dict[str, Provider] = self._credentials("provider")
        connections = self._credentials("connection")
        for name, account in Connections(connections).of(AccountConnection).items():
            connections[name] = account.with_platform(clients)
        self.connections = Connections(connections)
        self.spend_caps = SpendCaps.model_validate(self._body("spend_caps"))
        self.webhooks: dict[str, Webhook] = self._credentials("webhook")
        self.notifiers: dict[str, Notifier] = self._credentials("notifier")
        self.policy = Policy.model_validate(self._body("policy"))
        self.brand = Brand.model_validate(self._body("brand"))
        self.adjustments = Adjustments(
            {each.name: Adjustment.model_validate(each.body) for each in snapshot.of_kind("agent")}
        )
        self.consents = consents_in_force(snapshot, self.connections)
        self.agents = agents = with_own_tools(agents, self.consents)
        self.team = Team({name: agent for name, agent in agents.items() if self.adjustments.of(name).enabled})
        self.approval_rules = ApprovalRules.model_validate(self._body("approval_rules"))
        self.retention = Retention.model_validate(self._body("retention"))
        self.own_limits = Limits.model_validate(self._body("limits"))
        self.operator_limits = OperatorLimits.model_validate(snapshot.limits)
        self.limits = Limits.in_force(self.own_limits, self.operator_limits)
        self.budgets = self.limits.budgets()
        self.turn_at_budgets = asyncio.Lock()  # Of the calls that wait for room, only the first asks.
        routing = msgspec.convert(self._body("routing") or None, Routing | None)
        self.models = gateway.for_tenant(tenant.id, self.providers, routing, self.operator_limits.models)

    @property
    def slots(self) -> int:
        assert self.limits.concurrent_runs
        return self.limits.concurrent_runs

    @cached_property
    def terms(self) -> Terms:
        subscribers: dict[str, list[Channel]] = defaultdict(list)
        for name, webhook in self.webhooks.items():
            for event in set(webhook.events) if webhook.enabled else ():
                subscribers[event].append(Channel("webhook", name))
        for name in self.notifiers:
            subscribers["approval.requested"].append(Channel("notifier", name))
            subscribers["approval.reminder"].append(Channel("notifier", name))
        return Terms(self.approval_rules.lifetime, self.approval_rules.remind_after, dict(subscribers))

    def check_can_answer(self, model: str | None) -> None:
        """Raise `RunError` for what would fail a run at once, before anything is stored."""
        if model is not None:
            self.models.check(model)
        self.models.required_routing()

    def _body(self, kind: str) -> dict[str, Any]:
        setting = self.snapshot.settings.get((kind, ""))
        return setting.body if setting else {}

    def _credentials(self, kind: str) -> dict[str, Any]:
        return {
            each.name: SHAPES[kind].validate_python(each.body | each.secrets)
            for each in self.snapshot.of_kind(kind)
        }


class Configs:
    def __init__(
        self, gateway: Gateway, agents: Mapping[str, Agent], clients: Mapping[Vendor, OAuthClient]
    ) -> None:
        self._gateway, self._agents, self._clients = gateway, agents, clients
        self._cache: LRUCache[str, TenantConfig] = LRUCache(_TENANTS_CACHED)

    async def at(self, tenant: TenantStore, revision: int) -> TenantConfig:
        """The tenant's settings as of `revision`, or newer."""
        config = self._cache.get(tenant.id)
        if config is None or config.snapshot.revision < revision:
            config = self._cache[tenant.id] = self.read(tenant, await tenant.settings.load())
        return config

    def read(self, tenant: TenantStore, snapshot: Snapshot) -> TenantConfig:
        return TenantConfig(tenant, snapshot, self._gateway, self._agents, self._clients)

    def forget(self, tenant_id: str) -> None:
        self._cache.pop(tenant_id, None)

    async def latest(self, tenant: TenantStore) -> TenantConfig:
        """For jobs, which have no request or commit to tell them the revision."""
        return await self.at(tenant, await tenant.settings.revision())
