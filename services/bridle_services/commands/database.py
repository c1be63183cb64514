"""`bridle database`: moves, backups and the secret key. It goes straight to the database, as a node does."""

import argparse
import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bridle.ids import ID_PATTERN
from bridle_infra.database import Database, connect_database, is_up_to_date, open_database
from bridle_infra.secrets import Vault
from bridle_infra.store import Store
from bridle_infra.store.operations import Refused, arriving, backups, leaving
from bridle_infra.store.operations.installation import heed_key
from bridle_infra.store.system import TenantRecord
from bridle_services.commands.terminal import note, write
from bridle_services.database_faults import DATABASE_FAULTS, explain
from bridle_services.settings import BadSettings, Settings, read_settings

_DESTINATION = re.compile(rf"(ins_{ID_PATTERN})(?:@(https?://\S+?)/?)?")


class _Opened(NamedTuple):
    database: Database
    vault: Vault
    store: Store
    id: str

    async def tenant(self, tenant_id: str) -> TenantRecord:
        if not (tenant := await self.store.get_tenant(tenant_id)):
            raise Refused(f"There is no tenant {tenant_id} here. `bridle tenants list` shows them.")
        return tenant


def operate(options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that scratch files are removed.
    try:
        write(asyncio.run(_ACTIONS[options.action](read_settings(), options)) + "\n")
    except KeyboardInterrupt:
        note("bridle: interrupted. It is safe to run again.")
    except BadSettings as error:
        note("\n".join(f"bridle: {fault}" for fault in error.args))
    except DATABASE_FAULTS as error:
        note(f"bridle: {explain(error)}")
    except (Refused, OSError) as error:
        note(f"bridle: {error}")
    else:
        return 0
    return 1


async def _id(settings: Settings, options: argparse.Namespace) -> str:
    async with _opened(settings, migrates=True) as here:
        return f"{here.id}@{settings.public_url}" if settings.public_url else here.id


async def _export(settings: Settings, options: argparse.Namespace) -> str:
    export_vault = _export_vault(settings)
    to = _DESTINATION.fullmatch((options.to or "").strip())
    if not to and not options.copy:
        raise Refused("--to takes what `bridle database id` prints on the other server.")
    async with _opened(settings) as here:
        tenant = await here.tenant(options.tenant)
        if to and to[1] == here.id:
            raise Refused("That is this server's own id. Run `bridle database id` with the other's settings.")
        with _new_file(options.file) as draft:
            if to:
                note(
                    f"Stopping {tenant.name} here. If this fails, run it again or `bridle database reclaim`."
                )
                if cut := await leaving.stop_tenant(here.database, tenant.id, to[1], to[2], options.wait):
                    note(f"Runs that were cut off in mid-step, and will recover as after a crash: {cut}.")
                tenant = await here.tenant(tenant.id)
            rows = await leaving.export_tenant(
                here.database, here.vault, tenant, draft, export_vault, as_copy=not to
            )
    return f"Exported {tenant.name}, {rows:,} rows, to {options.file}."


async def _import(settings: Settings, options: argparse.Namespace) -> str:
    with TemporaryDirectory(prefix="bridle-import-") as scratch:
        export = await arriving.unpack(options.file, Path(scratch), _export_vault(settings))
        async with _opened(settings, migrates=True) as here:
            arrival = await arriving.import_tenant(
                here.database, here.vault, here.id, export, allow_copy=options.copy
            )
            tenant = await here.tenant(export.manifest.tenant_id)
    whose = f"{tenant.name} ({tenant.id})"
    if not arrival.rows:
        return f"{whose} was imported before. Opt-outs added: {arrival.opt_outs}. Nothing else was changed."
    caution = " As it is a copy, its schedules are off and what was approved is asked for again."
    return f"Imported {whose}, {arrival.rows:,} rows.{caution if arrival.as_copy else ''}"


async def _reclaim(settings: Settings, options: argparse.Namespace) -> str:
    async with _opened(settings) as here:
        tenant = await here.tenant(options.tenant)
        if not await leaving.reclaim(here.database, tenant.id):
            return f"{tenant.name} has not moved. Nothing was changed."
    return f"{tenant.name} is at work here again. Delete its export, and erase it wherever that was imported."


async def _backup(settings: Settings, options: argparse.Namespace) -> str:
    with _new_file(options.file) as draft:
        backups.copy_database(_existing(_sqlite_file(settings, "pg_dump")), draft)
    return f"Backed up to {options.file}. Keep the secret key too, in another place."


async def _restore(settings: Settings, options: argparse.Namespace) -> str:
    database = _sqlite_file(settings, "pg_restore")
    vault = settings.vault(may_generate=False)
    with TemporaryDirectory(prefix=".restore-", dir=database.parent) as scratch:
        backups.copy_database(options.file, copy := Path(scratch, database.name))
        await backups.make_ready(copy, vault)
        aside = backups.put_in_place(copy, database)
    return f"Restored {options.file}." + (f" The database that it replaced is in {aside}." if aside else "")


async def _mark_restored(settings: Settings, options: argparse.Namespace) -> str:
    async with _opened(settings, migrates=True) as here:
        await here.store.installation.note_restored()
    return "What was approved and had not finished will be asked for again. Start the nodes now."


async def _rotate_key(settings: Settings, options: argparse.Namespace) -> str:
    if not settings.next_secret_key:
        raise Refused("Set BRIDLE_NEXT_SECRET_KEY to the new key, on every node and here.")
    async with _opened(settings) as here:
        resealed = await here.store.installation.rotate(here.vault.key_ids[-1])
    return (
        f"Everything is under the new key. Values sealed anew: {resealed:,}.\n"
        "Now make it BRIDLE_SECRET_KEY and unset BRIDLE_NEXT_SECRET_KEY, a node at a time."
    )


@asynccontextmanager
async def _opened(settings: Settings, *, migrates: bool = False) -> AsyncIterator[_Opened]:
    location = settings.database()
    if isinstance(location, Path) and not migrates:
        _existing(location)
    vault = settings.vault()
    database = await (
        open_database(location, 2, partial(heed_key, vault)) if migrates else connect_database(location, 2)
    )
    try:
        if not await is_up_to_date(database):
            raise Refused("The database's schema is behind this release. `bridle serve` migrates it.")
        store = Store(database, vault)
        yield _Opened(database, vault, store, await store.installation.introduce())
    finally:
        await database.close()


def _export_vault(settings: Settings) -> Vault:
    if not settings.export_key:
        raise Refused(
            "Set BRIDLE_EXPORT_KEY, which encrypts the file, to the same 32 or more characters for the "
            "export and the import. `openssl rand -base64 32` makes one."
        )
    return Vault(settings.export_key.get_secret_value())


def _sqlite_file(settings: Settings, otherwise: str) -> Path:
    if not isinstance(location := settings.database(), Path):
        raise Refused(f"This is for SQLite. With PostgreSQL, use {otherwise}.")
    return location


def _existing(database: Path) -> Path:
    if not database.exists():
        raise Refused(f"There is no database in {database.parent.absolute()}. Check BRIDLE_DATA_DIR.")
    return database


@contextmanager
def _new_file(path: Path) -> Iterator[Path]:
    """A draft in a private folder, which gets its name only once it is whole and on the disk."""
    if path.exists():
        raise Refused(f"{path} exists already. Name a new file.")
    if not path.parent.is_dir():
        raise Refused(f"There is no folder {path.parent}.")
    with TemporaryDirectory(prefix=".bridle-draft-", dir=path.parent) as scratch:
        yield (draft := Path(scratch, "draft"))
        draft.chmod(0o600)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.rename(path)


_ACTIONS = {
    "id": _id,
    "export": _export,
    "import": _import,
    "reclaim": _reclaim,
    "backup": _backup,
    "restore": _restore,
    "mark-restored": _mark_restored,
    "rotate-key": _rotate_key,
}
