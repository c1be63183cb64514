"""Tokens, which let a browser act as one person for a short while."""

import math
import time

from bridle_infra.telemetry import emit, events
from bridle_services.api.auth import Anyone, Viewer, admin_as_issuer
from bridle_services.api.problems import Problem
from bridle_services.api.route import router
from bridle_services.api.shapes import Person
from bridle_services.api.tokens.schemas import IssuedToken, Me, NewToken
from bridle_services.tokens import Token, revoke

MOST_REVOKED = 10_000

routes = router("tokens")


@routes.post("/tokens", status_code=201)
async def create_token(caller: Viewer, body: NewToken) -> IssuedToken:
    """For a product's backend to call. The token stops working when this key is revoked."""
    caller.refuse_token("issue tokens")
    if not caller.is_at_least(body.role):
        raise Problem(403, "forbidden", f"A token is never stronger than its key, which is a {caller.role}.")
    caller.name_user(body.user)
    issuer = admin_as_issuer(caller.platform) if caller.is_admin else caller.key_id
    token = Token(caller.tenant.id, issuer, body.user, body.role, math.ceil(time.time()) + body.expires_in)
    emit(events.TokenIssued(body.role))
    return IssuedToken(
        token=token.sealed(caller.platform.vault), user=body.user, role=body.role, expires_at=token.expires_at
    )


@routes.delete("/tokens", status_code=204)
async def revoke_tokens(caller: Viewer, user: Person) -> None:
    """Ends all the tokens that this person has been given so far. Anyone may end their own."""
    if user != caller.user:
        caller.require("member" if caller.sees_all else "owner")
    if not await revoke(caller.tenant.settings, user, MOST_REVOKED):
        detail = f"{MOST_REVOKED:,} people's tokens were revoked lately. Revoke the key that issued them."
        raise Problem(422, "too_many", detail)
    emit(events.TokensRevoked())


@routes.get("/me")
async def get_me(caller: Anyone) -> Me:
    """Whom this key or token stands for."""
    return Me(
        admin=caller.is_admin,
        tenant=await caller.platform.store.get_tenant(caller.tenant.id),
        role=caller.role,
        user=caller.user,
        key_id=caller.key_id,
        expires_at=caller.expires_at,
        sees="all" if caller.sees_all else "approvals" if caller.role == "approver" else "own",
    )
