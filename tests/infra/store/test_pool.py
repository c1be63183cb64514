import asyncio

import pytest

from bridle_infra.database import postgres_pool


@pytest.fixture
async def pool(postgres, monkeypatch):
    monkeypatch.setattr(postgres_pool, "_ANSWER_SECONDS", 1.5)
    monkeypatch.setattr(postgres_pool, "_SILENCE_SECONDS", 1)
    opened = postgres_pool.Pool(postgres, 1)
    yield opened
    opened.close()


async def test_a_long_queue_is_served_while_the_server_answers(pool):
    answers = await asyncio.gather(*(pool.fetch("SELECT pg_sleep(0.05)", []) for _ in range(35)))

    assert len(answers) == 35


async def test_a_queue_gives_up_together_when_nothing_is_answered(pool):
    queued = [pool.fetch(sql, []) for sql in ("SELECT pg_sleep(3)", *["SELECT 1"] * 20)]

    assert {type(each) for each in await asyncio.gather(*queued, return_exceptions=True)} == {TimeoutError}
    assert await pool.fetch("SELECT 1", [])
