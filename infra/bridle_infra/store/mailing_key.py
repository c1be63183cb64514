"""A tenant's key for what must hold for years: the ids of addresses, unsubscribe tokens and bookmarks."""

import hashlib
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from secrets import token_urlsafe

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from sqlalchemy import bindparam, select

from bridle.ids import id_from
from bridle_infra.database import Conflict
from bridle_infra.database.mailing_tables import mailing_keys
from bridle_infra.secrets import hash_api_key
from bridle_infra.store.scope import Scoped, insert_owned, owned

_GET = select(mailing_keys.c.sealed_key, mailing_keys.c.webhook_hash).where(owned(mailing_keys))
_CREATE = insert_owned(mailing_keys, "sealed_key")
_SET_WEBHOOK = mailing_keys.update().where(owned(mailing_keys)).values(webhook_hash=bindparam("hash"))


class MailingKey:
    """Its output is stored and sits in people's inboxes, so neither format may ever change."""

    def __init__(self, secret: bytes) -> None:
        self._hash_key, self._cipher = secret[:32], AESSIV(secret[32:])

    def address_id(self, mailbox: str) -> str:
        digest = hashlib.blake2b(mailbox.lower().encode(), key=self._hash_key, digest_size=12)
        return id_from("adr", int.from_bytes(digest.digest()))

    def bookmark(self, names: bytes) -> str:
        """Keyed, since the names may hold words that a guard kept out of the journal."""
        return hashlib.blake2b(names, key=self._hash_key, person=b"bookmark", digest_size=16).hexdigest()

    def token(self, mailbox: str) -> str:
        """The address, encrypted. It needs no row and never expires."""
        return urlsafe_b64encode(self._cipher.encrypt(mailbox.encode(), None)).decode().rstrip("=")

    def seal(self, plain: bytes, place: str) -> str:
        """For what must survive a change of the server's key, and a move, with no work."""
        return urlsafe_b64encode(self._cipher.encrypt(plain, [place.encode()])).decode()

    def open(self, sealed: str, place: str) -> bytes:
        return self._cipher.decrypt(urlsafe_b64decode(sealed), [place.encode()])

    def mailbox_in(self, token: str) -> str | None:
        try:
            return self._cipher.decrypt(urlsafe_b64decode(f"{token}=="), None).decode()
        except (ValueError, InvalidTag):
            return None


class MailingKeys(Scoped):
    _key: MailingKey | None = None

    async def find(self) -> MailingKey | None:
        if self._key is None and (row := await self._scope.first(_GET)):
            self._key = MailingKey(self._scope.open(row["sealed_key"], mailing_keys.c.sealed_key))
        return self._key

    async def get(self) -> MailingKey:
        """It is made on first use."""
        while not (key := await self.find()):
            with suppress(Conflict):
                await self._scope.write(
                    _CREATE, sealed_key=self._scope.seal(os.urandom(96), mailing_keys.c.sealed_key)
                )
        return key

    async def new_webhook_token(self) -> str:
        """For the tenant's mail service to report with. The one before it stops working."""
        await self.get()
        token = token_urlsafe(32)
        await self._scope.write(_SET_WEBHOOK, hash=hash_api_key(token))
        return token

    async def is_webhook_token(self, token: str) -> bool:
        row = await self._scope.first(_GET)
        return row is not None and row["webhook_hash"] == hash_api_key(token)

    async def has_webhook(self) -> bool:
        row = await self._scope.first(_GET)
        return bool(row and row["webhook_hash"])
