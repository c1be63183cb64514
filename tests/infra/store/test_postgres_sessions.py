import asyncio

import pytest
from sqlalchemy import Integer, Text, bindparam, column, func, select, table

from bridle_infra.database import DatabaseUnavailable, open_database
from bridle_infra.database.tables import threads
from tests.support.servers import new_database

_PLANNED_AT = "CREATE FUNCTION planned_at() RETURNS text IMMUTABLE RETURN clock_timestamp()::text"


@pytest.fixture
async def database(postgres):
    opened = await open_database(new_database(postgres), connections=2)
    yield opened
    await opened.close()


async def test_no_plan_is_made_for_one_tenant_whom_the_statistics_may_not_know(database):
    await database.read(
        select(threads.c.id).where(threads.c.tenant_id == bindparam("tenant")), {"tenant": "new"}
    )

    prepared = table("pg_prepared_statements", column("statement", Text), column("custom_plans", Integer))
    rows = await database.read(select(prepared), {})

    assert [row["custom_plans"] for row in rows if "FROM threads" in row["statement"]] == [0]


async def test_a_slow_statement_is_ended_on_the_server_and_fails_no_other(database):
    with pytest.raises(DatabaseUnavailable):
        await database.read(select(func.pg_sleep(60).label("slept")), {})

    activity = table("pg_stat_activity", column("datname", Text), column("wait_event", Text))
    sleeping = select(activity).where(activity.c.datname == func.current_database())
    for rows in await asyncio.gather(*(database.read(sleeping, {}) for _ in range(2))):
        assert rows and "PgSleep" not in [row["wait_event"] for row in rows]


async def test_a_slow_statement_has_the_plans_made_anew(database):
    # Planning folds the call, since it claims to be immutable. So it gives the time of the plan.
    await database.migrate(lambda link: link.exec_driver_sql(_PLANNED_AT))
    planned_at = select(func.planned_at(type_=Text).label("at"))
    before = await database.read(planned_at, {})

    await database.read(select(func.pg_sleep(1.1).label("slept")), {})

    after = [await database.read(planned_at, {}) for _ in range(3)]
    assert before != after[0] and after[1] == after[2]
