"""The audiences that campaigns go to."""

from typing import Annotated

from pydantic import Field

from bridle import Effect, Run, ToolError, tool
from bridle_agents.tools.brevity import clip, tally
from bridle_infra.datasets import Tables, query
from bridle_infra.datasets.contacts import audience_rows
from bridle_infra.datasets.sql import capped, tables_read
from bridle_infra.store.audiences import Audiences
from bridle_infra.store.scope import Paging

_SHOWN = 30
_MORE = f"Only the newest {_SHOWN} are shown. Use `search` to find another."


@tool
async def list_audiences(
    run: Run, search: Annotated[str, Field(max_length=200), "Part of a name."] = ""
) -> dict[str, object]:
    """List the saved email audiences, newest first, with their sizes and merge fields."""
    if not (found := await run.use(Audiences).page(Paging(_SHOWN), search)):
        raise ToolError(
            f"There is no audience{' with that name' if search else ''}. Upload a list (POST /v1/audiences), "
            "make one from a contacts dataset, or have the lifecycle agent save a segment."
        )
    shown = [
        {
            "id": each.id,
            "name": each.name,
            "size": each.size,
            "fields": each.fields,
            "created": each.created_at.date(),
        }
        for each in found[:_SHOWN]
    ]
    return {"audiences": shown, **({"notes": [_MORE]} if len(found) > _SHOWN else {})}


@tool(effect=Effect.WRITE, timeout=120)
async def create_audience(
    run: Run,
    name: Annotated[str, Field(min_length=1, max_length=200)],
    source: Annotated[str, Field(max_length=300), "An uploaded list of contacts."],
    where: Annotated[str, Field(max_length=2000), "A SQL condition, such as tags LIKE '%vip%'."] = "",
) -> dict[str, object]:
    """Save an email audience from an uploaded contact list, or from a part of it."""
    table, audiences = await run.use(Tables).get(source, ["contacts"], ["email"]), run.use(Audiences)
    rows = await audience_rows(table)
    if where.strip():
        # The condition only picks among the list's own rows, so it cannot bring in an address.
        sql = f"SELECT email FROM t WHERE ({where}\n)"
        await capped(tables_read, sql)
        picked = {row["email"] for row in await query(sql, t=table)}
        rows = [row for row in rows if row["email"] in picked]
    audience, found = await audiences.save(name, rows, table.source)
    return {
        "audience_id": audience.id,
        "size": audience.size,
        "suppressed": await audiences.suppressed(audience.id),
        "fields": audience.fields,
        **({"invalid": tally([clip(text) for text, _ in found.invalid], 3)} if found.invalid else {}),
    }
