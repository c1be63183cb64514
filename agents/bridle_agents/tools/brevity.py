"""Keeping results short, since the tenant pays for every token."""

from collections.abc import Iterable, Sequence


def clip(text: str, length: int = 80) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def some(items: Iterable[str], shown: int = 3, length: int = 80) -> str:
    """The first few distinct items and a count of the rest."""
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - shown} more" if len(distinct) > shown else ""
    return ", ".join(clip(item, length) for item in distinct[:shown]) + more


def tally(items: Sequence[str], shown: int) -> dict[str, object]:
    return {"count": len(items), "examples": items[:shown]}


def sentences(*texts: str | None) -> list[str]:
    """For `notes` and `skipped`, which are lists in every tool."""
    return [text for text in texts if text]


def without_empty(**facts: object) -> dict[str, object]:
    """Zero and false are facts, and stay."""
    return {name: fact for name, fact in facts.items() if fact or fact == 0}
