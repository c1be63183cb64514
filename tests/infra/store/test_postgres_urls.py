import os

import asyncpg
import pytest
import trustme

from bridle_infra.database import DatabaseUnavailable, open_database
from bridle_infra.database.postgres import Postgres
from tests.support.servers import LocalPostgres


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """A server with a certificate, and the file of the authority that signed it."""
    authority, trusted = trustme.CA(), tmp_path_factory.mktemp("trusted") / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    with LocalPostgres(fsync=False, certificate=authority.issue_cert("127.0.0.1")) as server:
        yield server.url, os.fspath(trusted)


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=verify-full&sslrootcert=system",
        "connect_timeout=15&sslmode=require&keepalives=1&keepalives_idle=30&gssencmode=disable",
        "channel_binding=prefer&options=-c%20search_path%3Dpublic",
    ],
)
async def test_a_url_opens_as_a_hosting_service_prints_it(hosted, monkeypatch, query):
    url, trusted = hosted
    monkeypatch.setenv("SSL_CERT_FILE", trusted)
    encrypted = []

    database = await Postgres.open(f"{url}?{query}", 1)
    asking = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    await database.snapshot(lambda connection: encrypted.append(connection.exec_driver_sql(asking).scalar()))
    await database.close()

    assert encrypted == [True]


@pytest.mark.parametrize("query", ["sslmode=require&channel_binding=require", "sslrootcert=system"])
async def test_a_url_that_asks_for_proof_refuses_an_unknown_server(hosted, monkeypatch, tmp_path, query):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", os.fspath(tmp_path / "other.pem"))

    with pytest.raises(DatabaseUnavailable, match="certificate verify failed"):
        await Postgres.open(f"{hosted[0]}?{query}", 1)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("latin", "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0", "encoding is LATIN1"),
        ("borrowed", "", "permission denied for schema public"),
    ],
)
async def test_a_database_that_cannot_serve_is_refused_with_the_cause(hosted, name, options, cause):
    url, _ = hosted
    connection = await asyncpg.connect(url)
    await connection.execute(f"CREATE ROLE {name} LOGIN")
    await connection.execute(f"CREATE DATABASE {name} {options}")
    await connection.close()

    with pytest.raises(DatabaseUnavailable, match=cause):
        await open_database(url.replace("postgres@", f"{name}@").removesuffix("postgres") + name)
