"""Lists, and the cursors that page through them."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query

from bridle.ids import ID_PATTERN
from bridle_infra.store.scope import Paging
from bridle_services.api.problems import Problem
from bridle_services.api.shapes import Reply

T = TypeVar("T")

Limit = Annotated[int, Query(ge=1, le=1000)]
DEFAULT_LIMIT = 100
NumberCursor = Annotated[str, Query(pattern="^[0-9]{0,9}$")]


class Page(Reply, Generic[T]):
    data: list[T]
    next_cursor: str | None


async def _paging(
    limit: Limit = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Query(pattern=f"^([a-z]+_{ID_PATTERN})?$")] = None,
) -> Paging:
    return Paging(limit, cursor or None)


async def _paging_by_name(
    limit: Limit = DEFAULT_LIMIT, cursor: Annotated[str | None, Query(max_length=400)] = None
) -> Paging:
    return Paging(limit, cursor)


Paged = Annotated[Paging, Depends(_paging)]
PagedByName = Annotated[Paging, Depends(_paging_by_name)]


def page(items: Sequence[T], paging: Paging, key: Callable[[T], Any] = attrgetter("id")) -> Page[Any]:
    """`items` holds one more than the limit if another page follows."""
    shown = list(items[: paging.limit])
    return Page(data=shown, next_cursor=str(key(shown[-1])) if len(items) > paging.limit else None)


def page_by_name(items: Iterable[Any], paging: Paging, field: str = "name") -> Page[Any]:
    """A page of things that are all in memory, in the order of a field that no two share."""
    name = attrgetter(field)
    later = [item for item in items if name(item) > str(paging.after or "")]
    return page(sorted(later, key=name), paging, name)


def bad_cursor() -> Problem:
    return Problem(422, "invalid_request", "cursor must be the next_cursor of the page before.")
