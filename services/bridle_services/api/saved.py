"""Saving, showing and removing a tenant's settings, which is the same for every kind."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, cast

from fastapi import APIRouter
from fastapi.exceptions import RequestValidationError
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bridle_infra.credentials import Credentials
from bridle_infra.store.settings import Setting, Snapshot
from bridle_infra.store.system import Work
from bridle_infra.telemetry import emit, events
from bridle_services.api.auth import Caller, Owner, Viewer
from bridle_services.api.paging import Page, PagedByName, page_by_name
from bridle_services.api.problems import Problem, not_found
from bridle_services.api.shapes import Reply
from bridle_services.configs import SHAPES
from bridle_services.own_tools import CONSENT

MOST_OF_A_KIND = 100


class SavedCredentials(Reply):
    """It also has the fields that were saved, except for the secrets."""

    model_config = ConfigDict(extra="allow")

    name: str
    kind: str
    secrets: list[str] = Field(description="The names of the secrets that are set.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, setting: Setting) -> "SavedCredentials":
        times = {"created_at": setting.created_at, "updated_at": setting.updated_at}
        return cls.model_validate(
            {**setting.body, "name": setting.name, "secrets": sorted(setting.secrets), **times}
        )


def find(snapshot: Snapshot, kind: str, name: str) -> Setting:
    if (kind, name) not in snapshot.settings:
        raise not_found(kind, name)
    return snapshot.settings[kind, name]


def check_room(kind: str, name: str, existing: list[str]) -> None:
    if name not in existing and len(existing) >= MOST_OF_A_KIND:
        raise Problem(422, "too_many", f"A tenant has at most {MOST_OF_A_KIND} {kind}s. Delete one first.")


async def save(
    caller: Caller,
    kind: str,
    name: str,
    body: dict[str, Any],
    secrets: Callable[[Snapshot], dict[str, str]] = lambda _: {},
) -> Setting:
    """`secrets` is asked again if another change gets in first, so it always judges the latest settings."""
    while True:
        seen = await caller.tenant.settings.load()
        check_room(kind, name, [each.name for each in seen.of_kind(kind)])
        if saved := await put(caller, seen, kind, name, body, secrets(seen)):
            return saved


async def put(
    caller: Caller, seen: Snapshot, kind: str, name: str, body: dict[str, Any], secrets: dict[str, str]
) -> Setting | None:
    """None if another change got in first.

    It is read back before it is stored, since one setting that cannot be read stops the whole tenant.
    """
    at = datetime.now(UTC)
    settings = seen.settings | {(kind, name): Setting(kind, name, body, secrets, at, at)}
    try:
        caller.platform.configs.read(caller.tenant, replace(seen, settings=settings))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    if saved := await caller.tenant.settings.put(seen, kind, name, body, secrets):
        emit(events.SettingSaved(kind, name))
    return saved


async def save_credentials(caller: Caller, kind: str, name: str, given: Credentials) -> SavedCredentials:
    """A secret that is left out is kept, unless it would now go somewhere else. A null one is removed."""

    def secrets(seen: Snapshot) -> dict[str, str]:
        old = seen.settings.get((kind, name))
        kept = given.kept_from(old.secrets) if old else {}
        if old and kept and SHAPES[kind].validate_python(old.body).destination() != given.destination():
            remedy = f"Give {' and '.join(kept)} again, or null for none"
            raise Problem(
                422, "secret_required", f"A saved secret does not follow a new destination. {remedy}."
            )
        merged = kept | given.secrets()
        if missing := SHAPES[kind].validate_python(given.public() | merged).missing_secrets():
            raise Problem(422, "secret_required", f"A secret is missing. Give {' and '.join(missing)}.")
        return merged

    return SavedCredentials.of(await save(caller, kind, name, given.public(), secrets))


async def remove(caller: Caller, kind: str, name: str) -> None:
    settings = caller.tenant.settings
    while True:
        seen = await settings.load()
        find(seen, kind, name)
        if kind == "connection" and (CONSENT, name) in seen.settings:
            await settings.remove(seen, CONSENT, name)  # Or a later connection of this name would inherit it.
        elif await settings.remove(seen, kind, name):
            emit(events.SettingRemoved(kind, name))
            return


def add_reading_and_deleting(routes: APIRouter, kind: str, reader: Any = Viewer) -> None:
    """The routes that every kind of credentials has besides its own PUT."""

    @routes.get(f"/{kind}s", name=f"list_{kind}s")
    async def list_all(caller: reader, paging: PagedByName) -> Page[SavedCredentials]:
        return page_by_name(map(SavedCredentials.of, (await caller.config()).snapshot.of_kind(kind)), paging)

    @routes.get(f"/{kind}s/{{name}}", name=f"get_{kind}")
    async def get_one(caller: reader, name: str) -> SavedCredentials:
        return SavedCredentials.of(find((await caller.config()).snapshot, kind, name))

    @routes.delete(f"/{kind}s/{{name}}", name=f"delete_{kind}", status_code=204)
    async def delete_one(caller: Owner, name: str) -> None:
        """It stops being used at the next step, in runs under way too."""
        await remove(caller, kind, name)


def add_single_setting(
    routes: APIRouter, kind: str, shape: Any, description: str, starts: Work | None = None
) -> None:
    """The routes of a setting that a tenant has one of, with no secret and a default for every field.

    Saving it `starts` a job of that kind.
    """
    path = f"/{kind.replace('_', '-')}"

    @routes.put(path, name=f"save_{kind}", description=description, response_model=shape)
    async def save_it(caller: Owner, body: shape) -> Any:
        await save(caller, kind, "", cast(BaseModel, body).model_dump(mode="json", exclude_unset=True))
        if starts:
            caller.platform.jobs.soon(starts, caller.tenant.id)
        return body

    @routes.get(path, name=f"get_{kind}", response_model=shape)
    async def get_it(caller: Viewer) -> Any:
        return getattr(await caller.config(), kind)

    @routes.delete(path, name=f"delete_{kind}", status_code=204)
    async def delete_it(caller: Owner) -> None:
        """Back to the defaults."""
        await save(caller, kind, "", {})
