"""Reports, drafts, tables and charts that agents make. Saving under a name again adds a version."""

import asyncio
from contextlib import suppress
from datetime import datetime
from hashlib import sha256

from msgspec import Struct
from sqlalchemy import bindparam, func, select

from bridle import ToolError
from bridle.ids import new_id
from bridle_infra.database import Conflict
from bridle_infra.database.columns import among, now
from bridle_infra.database.tables import artifacts, runs
from bridle_infra.store.scope import Paging, Scope, Scoped, insert_owned, matching, owned

MOST_BYTES = 20 << 20
MOST_ARTIFACTS = 200_000
MOST_BYTES_IN_ALL = 50 << 30


class ArtifactRecord(Struct, frozen=True):
    id: str
    name: str
    version: int
    media_type: str
    size: int
    digest: str
    thread_id: str
    run_id: str
    user: str | None
    created_at: datetime


_COLUMNS = [artifacts.c[name] for name in ArtifactRecord.__struct_fields__]
_ALL = select(*_COLUMNS).where(owned(artifacts))
_GET = _ALL.where(artifacts.c.id == bindparam("artifact"))
_BY_ID = _ALL.where(among(artifacts.c.id, "ids"))
_CONTENT = select(artifacts.c.content).where(owned(artifacts, id="artifact"))
_LATEST = (
    _ALL.where(owned(artifacts, thread_id="thread_id", name="name"))
    .order_by(artifacts.c.version.desc())
    .limit(1)
)
_OF_RUNS = _ALL.where(among(artifacts.c.run_id, "runs")).order_by(artifacts.c.id).limit(1000)
_KEPT = select(func.count().label("files"), func.sum(artifacts.c.size).label("bytes")).where(owned(artifacts))
_SAVE = insert_owned(artifacts, *ArtifactRecord.__struct_fields__, "content").returning(*_COLUMNS)
_NOTE_ON_RUN = runs.update().where(owned(runs, id="run_id")).values(has_artifacts=True)
_REMOVE = artifacts.delete().where(owned(artifacts, id="artifact")).returning(artifacts.c.id)


class Artifacts(Scoped):
    """Tools get these with `run.use(Artifacts)`. What they save is their run's, or else `user`'s."""

    def __init__(self, scope: Scope, thread_id: str = "", run_id: str = "", user: str | None = None) -> None:
        super().__init__(scope)
        self._thread_id, self._run_id, self._user = thread_id, run_id, user

    def within(self, thread_id: str, run_id: str) -> "Artifacts":
        return Artifacts(self._scope, thread_id, run_id)

    def of_user(self, user: str) -> "Artifacts":
        return Artifacts(self._scope, user=user)

    async def save(self, name: str, media_type: str, content: bytes) -> ArtifactRecord:
        """A run that saves the same content again, as after a crash, gets the same version."""
        if len(content) > MOST_BYTES:
            raise ToolError(f"An artifact may have at most {MOST_BYTES >> 20} MiB. Save less at once.")
        place = {"thread_id": self._thread_id, "run_id": self._run_id, "user": self._user, "name": name}
        digest = (await asyncio.to_thread(sha256, content)).hexdigest()
        while True:
            latest = await self._scope.whole.first(_LATEST, **place)
            if latest and (latest["digest"], latest["run_id"], latest["user"]) == (
                digest,
                self._run_id,
                self._user,
            ):
                return ArtifactRecord(**latest)
            await self._check_room_for(len(content))
            about = {"media_type": media_type, "size": len(content), "digest": digest, "created_at": now()}
            version = latest["version"] + 1 if latest else 1
            with suppress(Conflict):
                row = await self._scope.write(
                    _SAVE,
                    (),
                    [_NOTE_ON_RUN],
                    id=new_id("art"),
                    version=version,
                    content=content,
                    **place,
                    **about,
                )
                assert row
                return ArtifactRecord(**row)

    async def _check_room_for(self, size: int) -> None:
        [kept] = await self._scope.whole.read(_KEPT)
        if kept["files"] >= MOST_ARTIFACTS or (kept["bytes"] or 0) + size > MOST_BYTES_IN_ALL:
            raise ToolError(
                f"A tenant has at most {MOST_ARTIFACTS:,} artifacts, of {MOST_BYTES_IN_ALL >> 30} GiB "
                "in all. Delete some, or old threads, first."
            )

    async def get(self, artifact_id: str) -> ArtifactRecord | None:
        row = await self._scope.first(_GET, artifact=artifact_id)
        return ArtifactRecord(**row) if row else None

    async def with_ids(self, ids: list[str]) -> list[ArtifactRecord]:
        return [ArtifactRecord(**row) for row in await self._scope.read(_BY_ID, ids=ids)] if ids else []

    async def content(self, artifact_id: str) -> bytes | None:
        row = await self._scope.first(_CONTENT, artifact=artifact_id)
        return row["content"] if row else None

    async def of_runs(self, run_ids: list[str]) -> list[ArtifactRecord]:
        return [ArtifactRecord(**row) for row in await self._scope.read(_OF_RUNS, runs=run_ids)]

    async def page(self, paging: Paging, **equal: str | None) -> list[ArtifactRecord]:
        query = _ALL.where(*matching(artifacts, **equal))
        return [ArtifactRecord(**row) for row in await self._scope.read(paging.apply(query, artifacts.c.id))]

    async def remove(self, artifact_id: str) -> bool:
        return await self._scope.write(_REMOVE, artifact=artifact_id) is not None
