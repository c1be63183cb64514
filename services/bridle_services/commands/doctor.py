"""`bridle doctor`: checks what a node would start with. It reads, and changes nothing."""

import argparse
import asyncio
import os
from contextlib import AsyncExitStack
from difflib import get_close_matches
from typing import Literal

import aiohttp
from redis.asyncio import Redis
from yarl import URL

from bridle import ModelError, ModelRequest, UserMessage
from bridle.streaming import stream_reply
from bridle_infra.broker.outage import REDIS_ERRORS, pool_for
from bridle_infra.database import DatabaseTooNew, DatabaseUnavailable, connect_database, is_up_to_date
from bridle_infra.models import Gateway
from bridle_infra.models.addressing import api_root, key_headers, url_of
from bridle_infra.models.endpoint import Endpoint
from bridle_infra.models.tenant import TenantModels
from bridle_infra.outbound import DestinationRefused, Outbound
from bridle_infra.secrets import WrongSecretKey
from bridle_infra.store import Store
from bridle_infra.store.operations.installation import RotationUnfinished
from bridle_infra.store.scope import Paging
from bridle_infra.store.system import TenantRecord
from bridle_services.commands.terminal import one_line, write
from bridle_services.configs import TenantConfig
from bridle_services.database_faults import explain
from bridle_services.settings import BadSettings, Settings, read_settings

_OF_CLIENTS = ("BRIDLE_API_KEY", "BRIDLE_URL")
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_TENANTS_AT_ONCE = 20


def examine(options: argparse.Namespace) -> int:
    """Gives the exit status."""
    doctor = _Doctor(options.tenant, calls=options.call)
    if settings := doctor.check_settings():
        asyncio.run(doctor.check_servers(settings))
    write(f"\nFaults: {doctor.faults}.\n")
    return int(doctor.faults > 0)


class _Doctor:
    def __init__(self, tenant_id: str | None, *, calls: bool) -> None:
        self._tenant_id, self._calls = tenant_id, calls
        self.faults = 0

    def say(self, mark: Literal["ok", "note", "FAULT"], finding: str, remedy: str = "") -> None:
        self.faults += mark == "FAULT"
        write(f"{mark:6}{one_line(finding)}\n" + (f"      Fix: {one_line(remedy)}\n" if remedy else ""))

    def check_settings(self) -> Settings | None:
        known = [*(f"BRIDLE_{name.upper()}" for name in Settings.model_fields), *_OF_CLIENTS]
        for name in sorted(os.environ):
            if name.upper().startswith("BRIDLE_") and name.upper() not in known:
                meant = get_close_matches(name.upper(), known, 1, 0.85)
                remedy = f"Rename it to {meant[0]}." if meant else ""
                self.say("FAULT" if meant else "note", f"{name} is not a setting, and is ignored.", remedy)
        try:
            settings = read_settings()
        except BadSettings as error:
            for fault in error.args:
                self.say("FAULT", fault, "Correct it in the environment. The other checks need that first.")
            return None
        self.say("ok", "The settings are valid.")
        if not settings.public_url:
            remedy = "Set it to the address at which people reach this server."
            self.say("note", "BRIDLE_PUBLIC_URL is not set, so notices carry no links.", remedy)
        return settings

    async def check_servers(self, settings: Settings) -> None:
        await self._check_redis(settings)
        async with AsyncExitStack() as stack:
            try:
                if store := await self._open_store(settings, stack):
                    await self._check_tenants(settings, store, stack)
            except DatabaseTooNew as error:
                self.say("FAULT", str(error), "Upgrade Bridle.")
            except RotationUnfinished as error:
                self.say("FAULT", "Some values are sealed under an earlier secret key.", explain(error))
            except WrongSecretKey:
                remedy = "Set BRIDLE_SECRET_KEY to the key that it was last started with."
                self.say("FAULT", "The database was encrypted with another secret key.", remedy)
            except (DatabaseUnavailable, OSError, ValueError) as error:
                remedy = "Check that PostgreSQL runs, and the host, user and password in BRIDLE_DATABASE_URL."
                if not settings.database_url:
                    remedy = f"Check the permissions of {settings.data_dir}, or restore it from a backup."
                self.say("FAULT", f"The database did not open: {error}", remedy)

    async def _check_redis(self, settings: Settings) -> None:
        if not settings.redis_url:
            if settings.database_url:
                remedy = "With more than one node, set BRIDLE_REDIS_URL."
                self.say(
                    "note", "Without Redis, other nodes' listeners get text only as each step ends.", remedy
                )
            return
        try:
            async with Redis.from_pool(pool_for(settings.redis_url.get_secret_value())) as redis:
                await redis.ping()
        except (*REDIS_ERRORS, ValueError) as error:
            remedy = "Check that Redis runs, and the host, port and password in BRIDLE_REDIS_URL."
            self.say("FAULT", f"Redis did not answer: {error}", remedy)
        else:
            self.say("ok", "Redis answers.")

    async def _open_store(self, settings: Settings, stack: AsyncExitStack) -> Store | None:
        folder = settings.data_dir.absolute()
        if not settings.database_url:
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                self.say(
                    "FAULT", f"{nearest} is not a folder that can be written to.", "Change BRIDLE_DATA_DIR."
                )
                return None
            if not (folder / "bridle.db").exists():
                self.say("note", f"There is no database in {folder} yet.", "`bridle serve` creates it.")
                return None
        database = await connect_database(settings.database(), 2)
        stack.push_async_callback(database.close)
        if not await is_up_to_date(database):
            remedy = "`bridle serve` migrates it. Then run this again, to check the providers."
            self.say("note", "The database answers, and its schema is behind this release.", remedy)
            return None
        store = Store(database, settings.vault())
        await store.installation.check_keys()
        self.say("ok", "The database answers, its schema is current, and the secret key fits.")
        return store

    async def _check_tenants(self, settings: Settings, store: Store, stack: AsyncExitStack) -> None:
        outbound = Outbound(settings.allowed_private_hosts)
        stack.push_async_callback(outbound.close)
        gateway = await Gateway.open(outbound, platform=settings.platform_providers)
        stack.push_async_callback(gateway.close)
        if self._tenant_id:
            if tenant := await store.get_tenant(self._tenant_id):
                return await self._check_tenant(settings, store, gateway, tenant)
            return self.say("FAULT", f"There is no tenant {self._tenant_id}.", "See `bridle tenants list`.")
        after = None
        while tenants := await store.tenants(Paging(_TENANTS_AT_ONCE, after), None):
            active = [tenant for tenant in tenants if not tenant.suspended]
            await asyncio.gather(*(self._check_tenant(settings, store, gateway, each) for each in active))
            after = tenants[-1].id
        if after is None:
            self.say("note", "There is no tenant yet.", "Run `bridle tenants create NAME`.")
        return None

    async def _check_tenant(
        self, settings: Settings, store: Store, gateway: Gateway, tenant: TenantRecord
    ) -> None:
        snapshot = await store.tenant(tenant.id).settings.load()
        models = TenantConfig(store.tenant(tenant.id), snapshot, gateway, {}, settings.oauth_clients).models
        whose = f"{tenant.name} ({tenant.id})"
        if not models.routing:
            remedy = (
                "Save a provider with PUT /v1/providers/{name}, and choose its model with PUT /v1/routing."
            )
            return self.say("FAULT", f"{whose} has no model.", remedy)
        for model in sorted(models.routing.every_model()):
            try:
                self.say("ok", f"{whose}: {model} {await self._try(models, model)}.")
            except (ModelError, DestinationRefused) as error:
                self.say("FAULT", f"{whose}: {model} cannot be used.", getattr(error, "message", str(error)))
            except _Unusable as error:
                own = f"PUT /v1/providers/{model.partition('/')[0]}"
                place = "BRIDLE_PLATFORM_PROVIDERS" if models.check(model).platform else own
                self.say(
                    "FAULT", f"{whose}: {model} {error.args[0]}.", f"Correct {error.args[1]} in {place}."
                )
        return None

    async def _try(self, models: TenantModels, model: str) -> str:
        if model == "demo/scripted":
            return "is the demo's, and is there only under `bridle serve --demo`"
        endpoint = models.check(model)
        if model == models.required_routing().embedding:
            return await _reach(endpoint)
        if not self._calls:
            return f"{await _reach(endpoint)}. --call shows whether it answers"
        request = ModelRequest(
            "", (UserMessage.of("Say OK."),), model=model, purpose="test", max_output_tokens=16
        )
        await stream_reply(models.metered(lambda _: None), request)
        return "answers"


class _Unusable(Exception):
    """What is wrong, and the field to correct."""


async def _reach(endpoint: Endpoint) -> str:
    """Costs nothing. Only OpenAI's protocol has one known way to try a key for free."""
    url, headers = URL(url_of(endpoint)).origin(), {}
    if has_list := endpoint.provider.kind in ("openai", "ollama"):
        url, headers = URL(f"{api_root(endpoint.provider)}/models"), key_headers(endpoint)
    try:
        async with endpoint.outbound.http.get(
            url, headers=headers, timeout=_TIMEOUT, allow_redirects=False
        ) as reply:
            status = reply.status
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = f"cannot be reached at {url.origin()} ({type(error).__name__})"
        raise _Unusable(cause, "this machine's network, or base_url") from None
    if headers and status == 401:
        raise _Unusable("has a key that its provider refuses", "api_key")
    if has_list and status >= 500:
        cause = f"is at a provider that answers {status} when asked for its models"
        raise _Unusable(cause, "base_url, unless the provider is down,")
    return "was not called, but its provider can be reached"
