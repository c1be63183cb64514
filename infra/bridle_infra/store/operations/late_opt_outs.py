"""Opt-outs keep reaching a server that a tenant has left, even while the tenant is being imported back."""

from datetime import datetime
from typing import get_args

from sqlalchemy import Connection, Insert, case
from sqlalchemy.dialects import postgresql, sqlite

from bridle_infra.database.mailing_tables import suppressions
from bridle_infra.store.suppressions import Reason

_STRENGTHS = {reason: strength for strength, reason in enumerate(get_args(Reason))}


def keeping_late_opt_outs(connection: Connection, left_at: datetime) -> Insert:
    """Writes a suppression over the one that is here, but undoes no opt-out from after `left_at`.

    Each row is judged as it is written, so one that is committed during the import counts too.
    """
    insert = (
        sqlite.insert(suppressions)
        if connection.dialect.name == "sqlite"
        else postgresql.insert(suppressions)
    )
    here, coming = suppressions.c, insert.excluded
    stronger = case(_STRENGTHS, value=here.reason) > case(_STRENGTHS, value=coming.reason)
    stands = here.active & (here.created_at >= left_at) & (stronger | ~coming.active)
    cause = ("active", "reason", "source", "created_at")
    merged = {name: case((stands, here[name]), else_=coming[name]) for name in cause}
    return insert.on_conflict_do_update(
        index_elements=suppressions.primary_key,
        set_={**merged, "address": coming.address, "lift": coming.lift},
    )
