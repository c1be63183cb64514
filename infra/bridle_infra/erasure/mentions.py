"""Where text and JSON mention a person, and the same text without them."""

import html
import json
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import msgspec
import regex

from bridle.ids import ID_PATTERN

ERASED = "[erased]"

_PERSON_KEYS = {"user", "author", "by", "resent_for", "first"}
_ADDRESS_KEYS = ("to", "email", "address")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
# An escape ends in a letter or a digit, and is no part of the word that follows it.
_AFTER_ESCAPE = r"(?<=\\[nrt]|%[0-9a-f]{2}|\\u[0-9a-f]{4})"
_WORD = rf"(?:{_AFTER_ESCAPE}|(?<!{_LETTER}_?))(?:{{}})(?!_?{_LETTER})"
# Neither mary.ann@example.com nor ann@example.com.au is ann@example.com.
_ADDRESS = rf"(?:{_AFTER_ESCAPE}|(?<!{_LETTER}[._+'-]?))(?:{{}})(?![.-]?{_LETTER})"
_SPACE = r"(?:[\s+]|%20|\\n|&nbsp;)+"
_VAGUE = regex.compile(r".{0,4}|\d{5}|[\p{L}\p{M}_'-]+|.*[\[\]].*|[a-z]+_" + ID_PATTERN)
_UNSPACED_NAME = regex.compile(rf"[{_UNSPACED}].+")

# Numbers keep their digits, so that a rewritten amount reads as it did.
decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Person(msgspec.Struct, frozen=True):
    """`addresses` are mailboxes, as `parse_address` gives them. `alias` takes the place of `user`."""

    user: str | None
    addresses: tuple[str, ...]
    names: tuple[str, ...]
    alias: str


def is_distinctive(name: str) -> bool:
    """One plain word may be anybody, or a word of the journal's own."""
    return bool(_UNSPACED_NAME.fullmatch(name)) or not _VAGUE.fullmatch(name)


def encode(value: Any) -> str:
    return _encode(value).decode()


class Mentions:
    """Addresses and names are replaced anywhere. A user id is replaced only where it stands for the user."""

    def __init__(self, person: Person) -> None:
        self.person = person
        user = [person.user] if person.user else []
        typed = [*person.addresses, *(each for each in user if "@" in each)]
        self._addresses = {form.lower() for each in typed for form in _with_unicode_domain(each)}
        addresses, names, ids = (_spellings(each) for each in (self._addresses, person.names, user))
        # What each mention must contain, for a look that is much quicker than the patterns.
        self.clues = sorted({max(each.lower().split(), key=len) for each in (*addresses, *names, *ids)})
        replaced = [_any_of(_ADDRESS, addresses), _any_of(_WORD, names)]
        self._replaced = regex.compile("|".join(replaced), regex.V1 | regex.IGNORECASE)
        self._user = regex.compile(_any_of(_WORD, ids), regex.V1 | regex.IGNORECASE)

    def may_be_in(self, text: str) -> bool:
        lower = text.lower()
        return any(clue in lower for clue in self.clues)

    def are_in(self, value: Any) -> bool:
        return any(self._replaced.search(text) for text in _texts(value, keys=True) if self.may_be_in(text))

    def user_is_in(self, value: Any) -> bool:
        return any(self._user.search(text) for text in _texts(value) if self.may_be_in(text))

    def is_address(self, value: object) -> bool:
        return isinstance(value, str) and value.strip().lower() in self._addresses

    def out_of_text(self, text: str) -> str:
        return self._replaced.sub(ERASED, text) if self.may_be_in(text) else text

    def out_of(self, value: Any, key: str = "") -> Any:
        """A JSON value without them. `key` is the one that it is stored under."""
        match value:
            case str():
                return self._out_of_string(value, key)
            case list():
                return [
                    _blank(each) if self._is_record(each, key) else self.out_of(each, key) for each in value
                ]
            case {"type": "image"}:
                return value
            case dict():
                # Any value of the tenant's own metadata may name a user.
                return {
                    self.out_of_text(name): self.out_of(each, "user" if key == "metadata" else name)
                    for name, each in value.items()
                }
        return value

    def _out_of_string(self, text: str, key: str) -> str:
        user, alias = self.person.user, self.person.alias
        if not self.may_be_in(text):
            return text
        if text == user and (key in _PERSON_KEYS or key.endswith("_by")):
            return alias
        if user and key == "notes":  # Where the model is told who is speaking.
            text = text.replace(repr(user), repr(alias))
        if text.startswith(("{", "[")):  # As a tool's result is.
            with suppress(msgspec.DecodeError, RecursionError):
                inner = decode(text)
                return text if (new := self.out_of(inner)) == inner else encode(new)
        return self.out_of_text(text)

    def _is_record(self, item: Any, key: str) -> bool:
        """A sample of a mail or a row of a table, whose other fields are about them too."""
        if isinstance(item, dict):
            return any(self.is_address(item.get(name)) for name in _ADDRESS_KEYS)
        return key == "rows" and isinstance(item, list) and any(map(self.is_address, item))


def _with_unicode_domain(mailbox: str) -> set[str]:
    local, _, domain = mailbox.rpartition("@")
    with suppress(UnicodeError):
        return {mailbox, f"{local}@{domain.encode().decode('idna')}"}
    return {mailbox}


def _spellings(terms: Any) -> list[str]:
    """As typed, and as JSON, HTML and URLs write them, in each case."""
    plain = {
        unicodedata.normalize(form, cased)
        for term in terms
        for cased in (term, term.lower(), term.upper(), term.title())
        for form in ("NFC", "NFD")
    }
    plain |= {each.replace("'", "’") for each in plain} | {each.replace("’", "'") for each in plain}
    written = {
        spelling.lower() if spelling.isascii() else spelling
        for each in plain
        for spelling in (each, json.dumps(each)[1:-1], html.escape(each), quote(each, safe=" "))
    }
    return sorted(written, key=lambda each: (-len(each), each))


def _any_of(frame: str, terms: list[str]) -> str:
    spaced = (_SPACE.join(map(regex.escape, term.split())) for term in terms)
    return frame.replace("{}", "|".join(spaced)) if terms else "(?!)"


def _texts(value: Any, *, keys: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        value = [] if value.get("type") == "image" else [*value.values(), *(value if keys else ())]
    if isinstance(value, list):
        for each in value:
            yield from _texts(each, keys=keys)
    elif type(value) in (str, int):
        yield str(value)


def _blank(value: Any) -> Any:
    """It keeps its shape, so that whatever reads it still can."""
    if isinstance(value, dict):
        return {name: _blank(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_blank(each) for each in value]
    return ERASED if isinstance(value, str) else value
