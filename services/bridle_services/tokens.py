"""Tokens for browsers. One is its own record, sealed, so issuing it stores nothing."""

import math
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256
from typing import Self

import msgspec

from bridle_infra.secrets import Vault, WrongSecretKey
from bridle_infra.store.keys import Role
from bridle_infra.store.settings import Settings, Snapshot

PREFIX = "bt_"
LONGEST_SECONDS = 12 * 3600

_REVOCATIONS = "token_revocations"  # A setting, so that checking a token reads nothing more.
_PLACE = "token"


async def revoke(settings: Settings, user: str, most: float = math.inf) -> bool:
    """Void the tokens that a person has so far, unless that would put more than `most` people on record."""
    while True:
        seen, now = await settings.load(), time.time()
        recent = {key: at for key, at in _revocations(seen).items() if at > now - LONGEST_SECONDS - 1}
        recent[_revocation_key(user)] = now
        if len(recent) > most:
            return False
        if await settings.put(seen, _REVOCATIONS, "", recent, {}):
            return True


def _revocations(settings: Snapshot) -> dict[str, float]:
    """For each person, the time up to which their tokens are void."""
    setting = settings.settings.get((_REVOCATIONS, ""))
    return setting.body if setting else {}


def _revocation_key(user: str) -> str:
    return sha256(user.encode()).hexdigest()[:24]


class Token(msgspec.Struct, frozen=True, array_like=True):
    """It works while `key_id`, its issuer, does, and until `expires_at`, in Unix seconds."""

    tenant_id: str
    key_id: str
    user: str
    role: Role
    expires_at: int
    issued_at: float = msgspec.field(default_factory=time.time)

    def is_revoked(self, settings: Snapshot) -> bool:
        return self.issued_at <= _revocations(settings).get(_revocation_key(self.user), 0)

    def sealed(self, vault: Vault) -> str:
        sealed = vault.seal(msgspec.msgpack.encode(self), _PLACE)
        return PREFIX + urlsafe_b64encode(sealed).decode().rstrip("=")

    @classmethod
    def opened(cls, text: str, vault: Vault) -> Self | None:
        try:
            sealed = urlsafe_b64decode(text.removeprefix(PREFIX) + "==")
            return msgspec.msgpack.decode(vault.open(sealed, _PLACE), type=cls)
        except (ValueError, WrongSecretKey):
            return None
