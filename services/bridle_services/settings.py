"""The operator's settings, from `BRIDLE_*` environment variables."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError
from yarl import URL

from bridle_infra.connectors.oauth import OAuthClient, Vendor
from bridle_infra.dns_lookups import parse_resolver
from bridle_infra.models import Provider, platform_offers
from bridle_infra.outbound import parse_host
from bridle_infra.secrets import Vault, WrongSecretKey

Key = Annotated[SecretStr, Field(min_length=32)]


class Settings(BaseSettings):
    # A value that was read from a file ends in a line break, which no header could repeat.
    model_config = SettingsConfigDict(
        env_prefix="BRIDLE_", env_ignore_empty=True, hide_input_in_errors=True, str_strip_whitespace=True
    )

    data_dir: Path = Path(".bridle")
    database_url: SecretStr | None = None
    database_connections: int = Field(10, ge=1)
    redis_url: SecretStr | None = None
    admin_key: Key | None = None
    secret_key: Key | None = None
    next_secret_key: Key | None = None
    export_key: Key | None = None
    metrics_key: Key | None = None
    allowed_private_hosts: Annotated[list[str], NoDecode] = []
    fast_crawl_hosts: Annotated[list[str], NoDecode] = []
    dns_resolvers: Annotated[list[str], NoDecode] = []
    allowed_origins: Annotated[list[str], NoDecode] = []
    public_url: HttpUrl | None = None
    platform_providers: list[Provider] = []
    oauth_clients: dict[Vendor, OAuthClient] = {}
    lease_seconds: float = Field(10, ge=1)
    drain_seconds: float = Field(20, ge=0)
    worker_runs: int = Field(2000, ge=1)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("allowed_private_hosts", "fast_crawl_hosts", "dns_resolvers", mode="before")
    @classmethod
    def _split_hosts(cls, value: str | list[str]) -> list[str]:
        hosts = (
            [host.strip() for host in value.split(",") if host.strip()] if isinstance(value, str) else value
        )
        for host in hosts:
            parse_host(host)
        return hosts

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: str | list[str]) -> list[str]:
        given = value.split(",") if isinstance(value, str) else value
        return [_origin(each.strip()) for each in given if each.strip()]

    @field_validator("dns_resolvers")
    @classmethod
    def _addresses(cls, resolvers: list[str]) -> list[str]:
        for resolver in resolvers:
            parse_resolver(resolver)
        return resolvers

    @field_validator("platform_providers")
    @classmethod
    def _usable_offers(cls, providers: list[Provider]) -> list[Provider]:
        platform_offers(providers)
        return providers

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, value: str) -> str:
        return value.lower()

    @model_validator(mode="after")
    def _check_urls(self) -> Self:
        if self.redis_url:
            _check_redis(self.redis_url.get_secret_value())
        if self.database_url is None:
            return self
        if not self.database_url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("BRIDLE_DATABASE_URL must start with postgresql://. Unset it to use SQLite")
        if not (self.admin_key and self.secret_key):
            raise ValueError(
                "With PostgreSQL, set BRIDLE_ADMIN_KEY and BRIDLE_SECRET_KEY, the same on every node. "
                "`openssl rand -base64 32` makes one"
            )
        return self

    def database(self) -> str | Path:
        return self.database_url.get_secret_value() if self.database_url else self.folder() / "bridle.db"

    def key(self, name: Literal["admin_key", "secret_key"]) -> str:
        given: SecretStr | None = getattr(self, name)
        return given.get_secret_value() if given else _generated(self.folder() / name)

    def vault(self, *, may_generate: bool = True) -> Vault:
        """A database that has lost its key gets no new one, which would only hide the loss."""
        if not self.secret_key and not (self.data_dir / "secret_key").exists():
            database = self.data_dir / "bridle.db"
            if not may_generate or (database.exists() and database.stat().st_size):
                raise WrongSecretKey
        upcoming = [self.next_secret_key.get_secret_value()] if self.next_secret_key else []
        return Vault(self.key("secret_key"), *upcoming)

    def folder(self) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir


class BadSettings(Exception):
    """Each argument is one fault, in words."""


def read_settings() -> Settings:
    try:
        return Settings()
    except SettingsError as error:
        raise BadSettings(f"{error}. It must be JSON.") from None
    except ValidationError as error:
        faults = []
        for problem in error.errors():
            name = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            faults.append(f"BRIDLE_{name.upper()}: {message}." if name else f"{message}.")
        raise BadSettings(*faults) from None


def _check_redis(url: str) -> None:
    """A node starts while Redis is away, so a URL that can never work would pass for an outage."""
    if not url.startswith(("redis://", "rediss://")):
        raise ValueError("BRIDLE_REDIS_URL must start with redis:// or rediss://")
    from bridle_infra.broker.outage import pool_for

    try:
        pool_for(url).make_connection()  # type: ignore[no-untyped-call]
    except TypeError as error:
        raise ValueError(f"BRIDLE_REDIS_URL has an unknown parameter, {str(error).split()[-1]}") from None
    except ValueError:  # Its message may quote the password.
        raise ValueError("BRIDLE_REDIS_URL is malformed. Percent-encode any / # ? in its password") from None


def _origin(text: str) -> str:
    """As a browser writes it: in lower case, and with no default port or closing slash."""
    url = URL(text)
    if not (url.scheme and url.host) or "*" in text or url.path_qs not in ("", "/"):
        raise ValueError(f"{text!r} is not an origin. List each in full, such as https://app.example.com")
    return str(url.origin())


def _generated(path: Path) -> str:
    """The key in `path`, made if it is missing. A link puts it there whole, whoever else is starting."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(token_urlsafe(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text().strip()
