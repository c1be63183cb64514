"""What a tenant says about itself. Layers and tools get it with `run.use(Brand)`."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from bridle.policy import Term


def _known_zone(name: str) -> str:
    # A system's zone folder also holds `localtime`, `posixrules` and `right/`, which differ between nodes.
    if name[:1].isupper() and name != "Factory":
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name).key
    raise ValueError("must be an IANA time zone, such as Europe/Berlin")


def _host(site: str) -> str:
    host = urlsplit(site.strip() if "://" in site else f"//{site.strip()}").hostname
    with suppress(UnicodeError):
        if re.fullmatch(r"[\w*.-]+", name := (host or "").rstrip(".").encode("idna").decode()):
            return name
    raise ValueError("must be a site's name or address, such as example.com")


TimeZone = Annotated[str, Field(max_length=100), AfterValidator(_known_zone)]


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: str = Field("", max_length=100)
    voice: str = Field("", max_length=2000, description="How the brand sounds.")
    audience: str = Field("", max_length=1000, description="Whom it writes for.")
    products: tuple[Annotated[str, Field(min_length=1, max_length=300)], ...] = Field(
        (), max_length=100, description="A line for each, with what may be claimed of it."
    )
    banned_terms: tuple[Term, ...] = Field((), max_length=1000, description="cheap* also bans cheaper.")
    required_terms: tuple[Term, ...] = Field((), max_length=20, description="Every piece has these.")
    preferred_terms: dict[Term, Term] = Field(
        {}, max_length=1000, description="From a term to avoid to the one to write instead."
    )


class Brand(Profile):
    """An agent may draft a `Profile`, which only shapes writing, but none of the fields added here."""

    time_zone: TimeZone = "UTC"
    currency: Annotated[str, StringConstraints(pattern="^[A-Za-z]{3}$", to_upper=True)] | None = Field(
        None, description="An ISO 4217 code, for the amounts that a user gives without one."
    )
    sites: tuple[Annotated[str, Field(max_length=2000), AfterValidator(_host)], ...] = Field(
        (), max_length=200, description="The tenant's own sites, kept as host names."
    )
