"""The text of a file that does not say how it is encoded."""

import io
import re
from itertools import islice
from typing import NamedTuple

_USUAL = "windows-1252"
# What editors and spreadsheets save in. Each further candidate is one more way to be wrong.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (850, 874, 932, 949, *range(1250, 1258))),
    *("mac-roman", "gb18030", "big5hkscs"),
)
_SURE = 0.33  # On lists of names, the detector was wrong at up to 0.25.
_SAMPLED_LINES = 2000


class Decoded(NamedTuple):
    text: str
    encoding: str


class UnclearEncoding(Exception):
    """Its words follow a file's name, and `likely` are the encodings to choose from."""

    def __init__(self, problem: str, *likely: str) -> None:
        super().__init__(problem)
        self.likely = likely


def decoded(content: bytes, encoding: str | None = None) -> Decoded | None:
    """None if it is not text. Raises `UnclearEncoding`. Call it under `apart`."""
    if not (encoding := encoding or _detected(content)):
        return None
    try:
        return Decoded(content.decode(encoding), encoding.lower())
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UnclearEncoding(f"has bytes on line {line} that are not text in {encoding}.") from None


def _detected(content: bytes) -> str | None:
    import chardet

    sample = _cells_with_accents(content)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CANDIDATES)
    best, confidence = (guesses[0]["encoding"] or "").lower(), guesses[0]["confidence"]
    if not best or best.startswith("utf") or confidence >= _SURE:
        return best
    accents = re.sub(r"[\0-\x7f]", "", sample.decode(errors="replace"))
    if accents.count("\ufffd") < len(accents) / 2:
        return "utf-8"  # With a few bad bytes, which are refused. A code page would spoil every accent.
    # A few accents fit many code pages, so only the usual one is ever taken without being sure.
    close = (each["encoding"] for each in guesses if each["confidence"] >= confidence / 2)
    if sample.decode(_USUAL, "replace") in (sample.decode(each, "replace") for each in close if each):
        return _USUAL
    cell = max(
        sample.split(b"\n")[:50], key=lambda it: it.decode(_USUAL, "replace") != it.decode(best, "replace")
    )
    readings = " and ".join(f"{cell.decode(each, 'replace')[:60]!r} in {each}" for each in (_USUAL, best))
    raise UnclearEncoding(f"is not Unicode, and does not show its encoding: it has {readings}.", _USUAL, best)


def _cells_with_accents(content: bytes) -> bytes:
    """Among addresses and figures they count for too little: Иван was read as Èâàí."""
    if content.isascii() or b"\0" in content:  # UTF-16 cannot be cut up like this.
        return content
    lines = islice((line for line in io.BytesIO(content) if not line.isascii()), _SAMPLED_LINES)
    cells = (cell for line in lines for cell in re.split(rb"[\r\n\t,;]", line) if not cell.isascii())
    return b"\n".join(dict.fromkeys(cells))
