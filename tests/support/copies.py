"""A large database, made in seconds by copying the rows that real runs wrote."""

import re

from sqlalchemy import Text

import bridle_infra.store  # noqa: F401  It declares every table.
from bridle_infra.database.schema import metadata
from bridle_infra.secrets import Vault, hash_api_key
from tests.support.process import SECRET_KEY

_OF_THREADS = ("threads", "runs", "journal", "waits", "effects", "model_calls")
_OF_TENANTS = ("tenants", "api_keys", "settings", "meters")
_DIGITS = 5  # An id starts with its time. A copy has its own number there, so it sorts as older.
_AT_ONCE = 200


async def copy_threads(server, tenant_id, numbers):
    """Give the tenant a copy of all that its runs wrote, for each of a range of numbers below 100,000."""
    await _copy(server, tenant_id, numbers, _OF_THREADS, keep_tenant=True)


async def copy_tenant(server, tenant_id, numbers):
    """Make a tenant like it for each of the numbers, and return their keys."""
    await _copy(server, tenant_id, numbers, _OF_TENANTS + _OF_THREADS, keep_tenant=False)
    copies = [re.sub(f"_.{{{_DIGITS}}}", f"_{number:0{_DIGITS}}", tenant_id) for number in numbers]
    await _set(server, "api_keys", "hash", {copy: hash_api_key(f"bk_{copy}") for copy in copies})
    vault = Vault(SECRET_KEY)
    query = (
        "SELECT kind, name, sealed_secrets FROM settings WHERE tenant_id = $1 AND sealed_secrets IS NOT NULL"
    )
    for kind, name, sealed in await server.sql(query, tenant_id):
        plain = vault.open(sealed, f"{tenant_id}/{kind}/{name}")
        resealed = {copy: vault.seal(plain, f"{copy}/{kind}/{name}") for copy in copies}
        await _set(server, "settings", "sealed_secrets", resealed, f"kind = '{kind}' AND name = '{name}'")
    return [f"bk_{copy}" for copy in copies]


async def _copy(server, tenant_id, numbers, tables, *, keep_tenant):
    found = await server.sql("SELECT id FROM runs WHERE tenant_id = $1", tenant_id)
    found += await server.sql("SELECT id FROM model_calls WHERE tenant_id = $1", tenant_id)
    times = {id.partition("_")[2][:_DIGITS] for (id,) in [*found, (tenant_id,)]}
    counting = (
        f"WITH RECURSIVE numbers(n) AS (SELECT {numbers[0]} UNION ALL SELECT n + 1 FROM numbers WHERE n < "
        f"{numbers[-1]}), "
        f"copies AS (SELECT substr(CAST(n + {10**_DIGITS} AS TEXT), 2) AS number FROM numbers)"
    )

    def copied(column):
        value = f'"{column.name}"'
        if column.name == "hash":
            return f"{value} || number"
        if isinstance(column.type, Text) and not (keep_tenant and column.name == "tenant_id"):
            for time in times:
                value = f"replace({value}, '_{time}', '_' || number)"
        return value

    for table in map(metadata.tables.get, tables):
        names = ", ".join(f'"{column.name}"' for column in table.c)
        await server.sql(
            f"{counting} INSERT INTO {table.name} ({names}) SELECT {', '.join(map(copied, table.c))} "
            f"FROM copies CROSS JOIN {table.name} WHERE {table.primary_key.columns[0].name} = $1",
            tenant_id,
        )


async def _set(server, table, column, by_tenant, where="true"):
    pairs = list(by_tenant.items())
    cast = (
        "CAST({} AS BYTEA)" if column.startswith("sealed") and server.settings.get("database_url") else "{}"
    )
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        rows = ", ".join(f"(${2 * n + 1}, {cast.format(f'${2 * n + 2}')})" for n in range(len(some)))
        await server.sql(
            f"WITH new(tenant, value) AS (VALUES {rows}) "
            f"UPDATE {table} SET {column} = value FROM new WHERE tenant_id = tenant AND {where}",
            *(each for pair in some for each in pair),
        )
