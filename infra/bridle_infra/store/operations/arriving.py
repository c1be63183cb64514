"""The target's half of a move: taking a tenant in from a file, in one transaction."""

import asyncio
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from bridle_infra.database import Database, open_database
from bridle_infra.database.columns import now
from bridle_infra.database.engine import purge
from bridle_infra.database.erasure_tables import erasures
from bridle_infra.database.sqlite import scratch_connection
from bridle_infra.database.tables import installation, schedules, tenants
from bridle_infra.secrets import Vault
from bridle_infra.store.operations import Refused
from bridle_infra.store.operations.copying import Side, copy_tenant, make_room
from bridle_infra.store.operations.export_file import Manifest, read_export
from bridle_infra.store.operations.installation import SEALING_KEY
from bridle_infra.store.scope import Scope
from bridle_infra.store.suppressions import Reason, Source, Suppressions

OptOuts = dict[tuple[Reason, Source], list[str]]


class Unpacked(NamedTuple):
    """A file that was found whole. `opt_outs` are those that reached the source after the tenant had left."""

    manifest: Manifest
    content: Path
    vault: Vault
    opt_outs: OptOuts


class Arrival(NamedTuple):
    """`rows` is 0 if the tenant had been imported before. Only its `opt_outs` are added then."""

    rows: int
    opt_outs: int
    as_copy: bool


async def unpack(path: Path, scratch: Path, export_vault: Vault) -> Unpacked:
    """Check the file, and bring what it holds up to this release's schema."""
    staged = scratch / "tenant.db"

    def read() -> Manifest:
        with path.open("rb") as file, staged.open("wb") as content:
            return read_export(file, content, export_vault)

    manifest = await asyncio.to_thread(read)
    database = await open_database(staged)
    try:
        late = await _opt_outs(Scope(database, export_vault, manifest.tenant_id), manifest.moved_at)
    finally:
        await database.close()
    return Unpacked(manifest, staged, export_vault, late)


async def import_tenant(
    database: Database, vault: Vault, here: str, export: Unpacked, *, allow_copy: bool
) -> Arrival:
    """`here` is this installation's id. Only the one that a file names takes it over as it is."""
    manifest, rows = export.manifest, 0
    as_copy = manifest.moved_to != here
    if as_copy and manifest.moved_to and not allow_copy:
        raise Refused(
            f"The file was exported for the server {manifest.moved_to}, and this one is {here}. "
            "With --copy it is imported here too, and its approvals are asked for again."
        )
    scope = Scope(database, vault, manifest.tenant_id)
    left = await database.read(select(tenants.c.id).where(tenants.c.id == manifest.tenant_id), {})

    def take_in(target: Connection) -> None:
        nonlocal rows
        with scratch_connection(export.content) as source:
            rows = _take_in(manifest, Side(source, export.vault), Side(target, vault), as_copy=as_copy)

    try:
        await database.migrate(take_in)
    except DBAPIError as error:
        raise Refused(f"The database did not take it: {str(error.orig).splitlines()[0]}") from error
    if not rows:
        return Arrival(0, await _suppress(scope, export.opt_outs), as_copy)
    if left:  # What it replaced may hold someone who was erased since.
        await purge(database)
    return Arrival(rows, 0, as_copy)


def _take_in(manifest: Manifest, source: Side, target: Side, *, as_copy: bool) -> int:
    connection, tenant_id = target.connection, manifest.tenant_id
    # All the files of one move share a name, so that it arrives only once.
    receipt = f"imported/{tenant_id}/{(manifest.moved_at or manifest.exported_at).isoformat()}"
    seen = connection.scalar(select(installation.c.value).where(installation.c.name == receipt))
    the_tenant = select(tenants).where(tenants.c.id == tenant_id)
    old, new = connection.execute(the_tenant).first(), source.connection.execute(the_tenant).one()
    if old and not (old.moved_at or old.erased_at):
        if seen:
            return 0
        raise Refused(
            f"The tenant {tenant_id} is in use on this server, and this file cannot replace it, even after "
            "an erasure. Import it at another server."
        )
    if seen:
        raise Refused("This export was imported here before. The tenant has moved on since, or been erased.")
    if old and old.erased_at:
        # Locked, since one that is done still has a second pass to come, which must not take the new rows.
        theirs = select(erasures).where(erasures.c.tenant_id == tenant_id).with_for_update()
        if any(each.holder or not each.ended_at for each in connection.execute(theirs).all()):
            raise Refused("The tenant is being erased on this server. Wait for that to end.")
        if manifest.exported_at < old.erased_at:
            raise Refused("The tenant was erased on this server after the file was made. Export it again.")
    elif old and as_copy:
        raise Refused("The tenant has moved away from this server. Only a move brings it back, not a copy.")
    rival = select(tenants.c.id).where(tenants.c.external_id == new.external_id, tenants.c.id != tenant_id)
    if new.external_id and (rival_id := connection.scalar(rival)):
        raise Refused(f"The tenant {rival_id} on this server has the same external_id.")

    left_at = old.moved_at if old else None
    make_room(connection, tenant_id, left_at)
    rows = copy_tenant(tenant_id, source, target, left_at)
    revision = max(new.revision, old.revision if old else 0) + 1  # Above any that a node has cached.
    connection.execute(
        tenants.update()
        .where(tenants.c.id == tenant_id)
        .values(moved_at=None, moved_to=None, forward_url=None)
        .values(restored_at=now() if as_copy else new.restored_at)
        .values(revision=revision)
    )
    if as_copy:  # The original may still be at work.
        connection.execute(schedules.update().where(schedules.c.tenant_id == tenant_id).values(next_at=None))
    connection.execute(installation.insert().values(name=receipt, value=now().isoformat()))
    if connection.scalar(SEALING_KEY) != target.vault.key_id.hex():  # The rotation would miss these rows.
        raise Refused("The secret key was rotated during the import, so nothing was changed. Run it again.")
    return rows


async def _suppress(scope: Scope, opt_outs: OptOuts) -> int:
    return sum([await Suppressions(scope).add(addresses, *cause) for cause, addresses in opt_outs.items()])


async def _opt_outs(scope: Scope, since: datetime | None) -> OptOuts:
    found: OptOuts = defaultdict(list)
    for each in await Suppressions(scope).since(since) if since else ():
        if each.address:
            found[each.reason, each.source].append(each.address)
    return found
