"""Hosting services print URLs for libpq. asyncpg sends each parameter that it does not know to the server."""

import ssl
from urllib.parse import parse_qsl, urlencode

# They only tune libpq, and the server would refuse them. The pool has timeouts of its own.
_TUNING = ("connect_timeout", "keepalives", "tcp_user_timeout", "sslcompression", "sslsni")


def for_asyncpg(url: str) -> str:
    """It is never less strict than the URL. A requirement that cannot be met is left in, to be refused."""
    base, _, query = url.partition("?")
    given = {name: value for name, value in parse_qsl(query) if not name.startswith(_TUNING)}
    if given.get("gssencmode") in ("disable", "prefer"):
        del given["gssencmode"]
    # asyncpg has no channel binding. Checking the certificate keeps out the same impostor.
    binds = given.pop("channel_binding", "prefer") not in ("disable", "prefer")
    if binds or given.get("sslrootcert") == "system":
        given["sslmode"] = "verify-full"
        if given.get("sslrootcert", "system") == "system":
            paths = ssl.get_default_verify_paths()
            given["sslrootcert"] = paths.cafile or paths.openssl_cafile
    return f"{base}?{urlencode(given)}" if given else base
