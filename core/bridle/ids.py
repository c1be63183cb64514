"""Identifiers for stored things."""

import os
import random
import string
import time

# Ids fill a large part of every row and index, so they are in base 32, with no letters that look alike.
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
_PLACES = range(80, -1, -5)
_RANDOM_BITS = 33  # After 52 bits of microseconds.
ID_PATTERN = f"[0-9a-hjkmnp-tv-z]{{{len(_PLACES)}}}"  # What follows the prefix and its underscore.

_CALL_ALPHABET = string.ascii_letters + string.digits


def new_id(prefix: str) -> str:
    """An id that sorts by creation time, so lists page by id and indexes grow at one end."""
    chance = int.from_bytes(os.urandom(5)) % (1 << _RANDOM_BITS)
    return id_from(prefix, time.time_ns() // 1000 << _RANDOM_BITS | chance)


def id_from(prefix: str, number: int) -> str:
    """An id made of the lowest 85 bits of `number`."""
    return f"{prefix}_{''.join([_DIGITS[number >> place & 31] for place in _PLACES])}"


def new_call_id() -> str:
    """Nine letters or digits, which the strictest provider accepts, so a thread can move to any other."""
    return "".join(random.choices(_CALL_ALPHABET, k=9))
