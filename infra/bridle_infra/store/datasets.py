"""Uploaded datasets. Each of their tables is a Parquet file in the database, which every node can reach."""

from contextlib import suppress
from itertools import chain, count

import msgspec
from sqlalchemy import bindparam, select

from bridle import ToolError
from bridle.ids import new_id
from bridle_infra.database import Conflict
from bridle_infra.database.columns import now
from bridle_infra.database.dataset_tables import dataset_parts, datasets
from bridle_infra.database.engine import Row
from bridle_infra.datasets.dataset import Dataset, Part, SetAside, Upload
from bridle_infra.datasets.table import Table
from bridle_infra.refusal import Refusal
from bridle_infra.store.scope import Paging, Scoped, insert_owned, owned

MOST_DATASETS = 1000
MOST_ATTACHED = 5000  # Counted apart, so that chats cannot use up the room for uploads.

_ALL = select(*(datasets.c[name] for name in Dataset.__struct_fields__)).where(owned(datasets))
_NEWEST_FIRST = _ALL.order_by(datasets.c.id.desc())
_GET = _ALL.where((datasets.c.id == bindparam("dataset")) | (datasets.c.name == bindparam("dataset")))
_NAMES = select(datasets.c.name, datasets.c.thread_id).where(owned(datasets))
_SET_ASIDE = select(datasets.c.set_aside).where(owned(datasets, id="dataset"))
_PARQUET = select(dataset_parts.c.parquet).where(owned(dataset_parts, dataset_id="dataset", name="part"))
_ADD = insert_owned(datasets, *Dataset.__struct_fields__, "set_aside", "thread_id").returning(datasets.c.id)
_REMOVE = datasets.delete().where(owned(datasets, id="dataset")).returning(datasets.c.id)


class Datasets(Scoped):
    async def add(self, upload: Upload, thread_id: str = "") -> Dataset:
        """A name that is taken gets a number, since each month's export has the same file name."""
        parts = tuple(part for part, _ in upload.parts)
        as_json = msgspec.to_builtins({"parts": parts, "set_aside": upload.set_aside})
        while True:
            stored = await self._scope.whole.read(_NAMES)
            taken = {row["name"] for row in stored}
            most, kind = (MOST_ATTACHED, "attached tables") if thread_id else (MOST_DATASETS, "datasets")
            if sum(bool(row["thread_id"]) == bool(thread_id) for row in stored) >= most:
                raise Refusal("too_many", f"A tenant may have {most:,} {kind}. Delete some.")
            names = chain([upload.name], (f"{upload.name}_{number}" for number in count(2)))
            name = next(each for each in names if each not in taken)
            dataset = Dataset(
                new_id("ds"), name, upload.filename, upload.size, parts, upload.rows_set_aside, now()
            )
            files = [
                (dataset_parts, {"dataset_id": dataset.id, "name": part.name, "parquet": parquet})
                for part, parquet in upload.parts
            ]
            with suppress(Conflict):
                await self._scope.write(
                    _ADD, files, thread_id=thread_id, **msgspec.structs.asdict(dataset) | as_json
                )
                return dataset

    async def get(self, id_or_name: str) -> Dataset | None:
        row = await self._scope.first(_GET, dataset=id_or_name)
        return _dataset(row) if row else None

    async def all(self) -> list[Dataset]:
        """Newest first."""
        return [_dataset(row) for row in await self._scope.read(_NEWEST_FIRST)]

    async def page(self, paging: Paging) -> list[Dataset]:
        return [_dataset(row) for row in await self._scope.read(paging.apply(_ALL, datasets.c.id))]

    async def set_aside(self, dataset: Dataset) -> list[SetAside]:
        row = await self._scope.first(_SET_ASIDE, dataset=dataset.id)
        return msgspec.convert(row["set_aside"], list[SetAside]) if row else []

    async def table(self, dataset: Dataset, part: Part) -> Table:
        if not (row := await self._scope.first(_PARQUET, dataset=dataset.id, part=part.name)):
            raise ToolError(f"The dataset {dataset.name} has just been deleted.")
        about = msgspec.structs.replace(part.about, source=dataset.source(part))
        return Table(**msgspec.structs.asdict(about), parquet=row["parquet"])

    async def remove(self, dataset_id: str) -> bool:
        return await self._scope.write(_REMOVE, dataset=dataset_id) is not None


def _dataset(row: Row) -> Dataset:
    return Dataset(**{**row, "parts": msgspec.convert(row["parts"], tuple[Part, ...])})
