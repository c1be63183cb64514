"""Who is calling, and whether their role allows it."""

import hmac
import time
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from fastapi import Depends, Request

from bridle_infra.secrets import hash_api_key
from bridle_infra.store import TenantStore
from bridle_infra.store.keys import ADMIN, Role
from bridle_infra.store.sight import Sight
from bridle_infra.store.system import Identity, TenantRecord
from bridle_services.api.problems import Problem, not_found, unauthorized
from bridle_services.configs import TenantConfig
from bridle_services.platform import Platform
from bridle_services.tokens import PREFIX, Token

_RANK = {role: rank for rank, role in enumerate(get_args(Role))}


@dataclass(frozen=True, slots=True)
class Caller:
    """`user` is the person that a key or token was issued to. The admin alone has no tenant id.

    `tenant` has only the threads that they may see.
    A token has an `expires_at`, and the `key_id` of its issuer.
    """

    platform: Platform
    tenant: TenantStore
    key_id: str
    user: str | None
    role: Role
    revision: int
    request_id: str
    api_key: str = field(repr=False)
    expires_at: int | None = None

    @property
    def actor(self) -> str:
        return self.user or self.key_id

    @property
    def id(self) -> str:
        """It stays the same when a token is renewed, so that a repeat is still known as one."""
        return f"{self.key_id}/{self.role}/{self.user}" if self.expires_at else self.key_id

    @property
    def is_admin(self) -> bool:
        return self.key_id == ADMIN

    @property
    def sees_all(self) -> bool:
        return _sight(self.user, self.role) is None

    def is_at_least(self, role: Role) -> bool:
        return _RANK[self.role] >= _RANK[role]

    def require(self, role: Role) -> None:
        if not self.is_at_least(role):
            raise Problem(403, "forbidden", f"This needs the role {role}, and yours is {self.role}.")

    def name_user(self, named: str | None) -> str | None:
        """The person that a request acts for. Only a key that sees all may name someone else."""
        if named not in (None, self.user) and (self.expires_at or not self.sees_all):
            raise Problem(403, "forbidden", f"You can act only as {self.user!r}, not as another `user`.")
        return named or self.user

    def refuse_token(self, deed: str) -> None:
        if self.expires_at:
            raise Problem(403, "forbidden", f"A token cannot {deed}. Use a key, from your backend.")

    async def config(self) -> TenantConfig:
        return await self.platform.configs.at(self.tenant, self.revision)

    async def still_allowed(self) -> bool:
        """For a stream, which may outlast its key by days."""
        if self.is_admin:
            return True
        try:
            await authenticate(self.platform, f"Bearer {self.api_key}", None, self.request_id)
        except Problem:
            return False
        return True


async def authenticate(
    platform: Platform, authorization: str, on_behalf_of: str | None, request_id: str
) -> Caller:
    scheme, _, key = authorization.partition(" ")
    key, store = key.strip(), platform.store
    if scheme.lower() != "bearer" or not key:
        raise unauthorized("Send an API key or a token in the header `Authorization: Bearer KEY`.")
    if is_key(key, platform.admin_key):
        if on_behalf_of is None:
            return Caller(platform, store.tenant(""), ADMIN, None, "owner", 0, request_id, key)
        if not (tenant := await store.get_tenant(on_behalf_of)):
            raise not_found("tenant", on_behalf_of)
        if tenant.moved_at:
            raise tenant_moved()
        return Caller(
            platform, store.tenant(tenant.id), ADMIN, None, "owner", tenant.revision, request_id, key
        )
    token = _current_token(platform, key) if key.startswith(PREFIX) else None
    if not (known := await (_identify(platform, token) if token else store.authenticate(key))):
        raise unauthorized("This API key is unknown or revoked. An owner or the admin can issue another.")
    if on_behalf_of not in (None, known.tenant_id):
        raise Problem(403, "forbidden", "Only the admin key can act for another tenant. Drop Bridle-Tenant.")
    if known.moved_at:
        raise tenant_moved()
    if known.suspended:
        raise Problem(403, "tenant_suspended", "This tenant is suspended. Ask the operator to restore it.")
    return Caller(
        platform,
        store.tenant(known.tenant_id, _sight(known.user, known.role)),
        known.key_id,
        known.user,
        known.role,
        known.revision,
        request_id,
        key,
        token.expires_at if token else None,
    )


def is_key(header: str, key: str) -> bool:
    """Headers are read as Latin-1. Some clients send a key's accents that way, and others as UTF-8."""
    forms = [header.encode()] if header.isascii() else [header.encode(), header.encode("latin-1", "replace")]
    return any(hmac.compare_digest(form, key.encode()) for form in forms)


def _sight(user: str | None, role: Role) -> Sight | None:
    """An owner sees all, and so does a backend's key, which could issue itself a token for anyone."""
    return None if user is None or role == "owner" else Sight(user, approves=role == "approver")


def admin_as_issuer(platform: Platform) -> str:
    """The admin key has no row to revoke, so its tokens name the key itself, and end when it is changed."""
    return f"{ADMIN}_{hash_api_key(platform.admin_key)}"


def _current_token(platform: Platform, text: str) -> Token:
    if not (token := Token.opened(text, platform.vault)):
        raise unauthorized("This token is not valid. Check that it was copied whole.")
    if token.expires_at <= time.time():
        raise unauthorized("This token has expired. Get another from your backend.", "token_expired")
    return token


async def _identify(platform: Platform, token: Token) -> Identity:
    issuer: Identity | TenantRecord | None
    if token.key_id == admin_as_issuer(platform):
        # The hash stays inside the token, since an admin key may be a phrase that can be guessed.
        key_id, issuer = f"{ADMIN}_token", await platform.store.get_tenant(token.tenant_id)
    else:
        key_id, issuer = token.key_id, await platform.store.identify(token.tenant_id, token.key_id)
    if issuer is None:
        raise unauthorized("The key that issued this token has been revoked.")
    config = await platform.configs.at(platform.store.tenant(token.tenant_id), issuer.revision)
    if token.is_revoked(config.snapshot):
        raise unauthorized("This token has been revoked. Sign in again.")
    return Identity(
        token.tenant_id, key_id, token.role, token.user, issuer.suspended, issuer.revision, issuer.moved_at
    )


def tenant_moved() -> Problem:
    detail = "This tenant has been exported to another server. Ask the operator when, and where, to go on."
    return Problem(409, "tenant_moved", detail)


def _at_least(role: Role) -> Any:
    async def check(request: Request) -> Caller:
        caller: Caller = request.state.caller
        if not caller.tenant.id:
            raise Problem(
                400, "tenant_required", "With the admin key, name a tenant in the header Bridle-Tenant."
            )
        caller.require(role)
        return caller

    return Depends(check)


async def _anyone(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _admin(request: Request) -> Caller:
    caller = await _anyone(request)
    if not caller.is_admin:
        raise Problem(403, "forbidden", "This needs the operator's admin key.")
    return caller


Anyone = Annotated[Caller, Depends(_anyone)]
Viewer = Annotated[Caller, _at_least("viewer")]
Member = Annotated[Caller, _at_least("member")]
Approver = Annotated[Caller, _at_least("approver")]
Owner = Annotated[Caller, _at_least("owner")]
Admin = Annotated[Caller, Depends(_admin)]
