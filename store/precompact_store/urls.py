"""Store URLs. No error quotes any part of one, since a mistyped password can land anywhere in it."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct
from platformdirs import user_data_path

from precompact_policies.errors import ConfigurationError

_REDIS_SCHEME = re.compile(r"(?:redis|valkey)(?P<tls>s?)(?P<sentinel>\+sentinel)?://", re.IGNORECASE)
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_CHOICES: dict[str, dict[str, object]] = {  # The first choice is the default.
    "ssl_cert_reqs": {"required": "required", "none": "none"},
    "ssl_check_hostname": {"true": True, "false": False},
}
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")
_ESCAPING = "Percent-encode any / ? # @ [ or ] in a password."


class RedisAddress(Struct, frozen=True):
    hosts: tuple[tuple[str, int], ...]  # The server, or the sentinels if there is a service.
    db: int
    username: str | None
    password: str | None
    tls: dict[str, object] | None  # redis-py's ssl_* arguments; None without TLS.
    service: str | None  # The master's name in Sentinel.
    sentinel_username: str | None
    sentinel_password: str | None

    def __repr__(self) -> str:
        hosts = ",".join(f"{host}:{port}" for host, port in self.hosts)
        return f"{self.service!r} (Sentinel {hosts})" if self.service else hosts


def is_embedded(url: str | None) -> bool:
    return url is None or url.lower().startswith("sqlite:")


def public_url(url: str | None) -> str:
    """The URL without credentials or options, fit for a log even if it is malformed."""
    if url is None or is_embedded(url):
        return url or f"sqlite:///{sqlite_path(None)}"
    scheme = re.match(r"[\w+]+://", url)
    start = scheme[0] if scheme else ""
    credentials, _, place = url.removeprefix(start).rpartition("@")
    if "?" in credentials:  # Either side of the @ may be part of a password.
        return f"{start}..."
    return start + re.split(r"[?#]", place)[0]


def sqlite_path(url: str | None) -> Path:
    """The embedded store's file, as an absolute path."""
    if url is None:
        return user_data_path("precompact", appauthor=False) / "store.db"
    match = re.fullmatch(r"sqlite:///([^?\0]+)", url, re.IGNORECASE)
    if not match or match[1] == ":memory:":
        raise ConfigurationError(
            "An SQLite URL names a file and takes no options: sqlite:///relative.db or sqlite:////absolute.db."
        )
    try:
        return Path(match[1]).expanduser().resolve()
    except (RuntimeError, ValueError, OSError) as error:
        raise ConfigurationError(f"The SQLite URL's path cannot be resolved: {error}") from None


def parse_redis_url(url: str) -> RedisAddress:
    scheme = _REDIS_SCHEME.match(url)
    if not scheme:
        raise ConfigurationError(
            "A store URL starts with redis://, rediss://, redis+sentinel://, rediss+sentinel:// or sqlite:///."
        )
    sentinel = bool(scheme["sentinel"])
    location, _, query = url[scheme.end() :].partition("?")
    authority, _, path = location.partition("/")
    credentials, _, hosts = authority.rpartition("@")
    username, _, password = credentials.partition(":")
    place = re.fullmatch(
        r"(?P<service>[^/@#]+)(?:/(?P<db>\d{0,9}))?" if sentinel else r"(?P<db>\d{0,9})/?", path
    )
    if not place:
        expected = "/SERVICE or /SERVICE/DB" if sentinel else "a database number, such as /0"
        raise ConfigurationError(f"The Redis URL's path must be {expected}. {_ESCAPING}")

    options = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    known = [*(_TLS_FILES if scheme["tls"] else ()), *(_TLS_CHOICES if scheme["tls"] else ())]
    known += _SENTINEL_OPTIONS if sentinel else ()
    if not options.keys() <= set(known):
        raise ConfigurationError(
            f"Unknown option in the URL: {scheme[0]} takes {', '.join(known) or 'none'}. {_ESCAPING}"
        )
    return RedisAddress(
        hosts=tuple(_host(host, 26379) for host in hosts.split(",")) if sentinel else (_host(hosts, 6379),),
        db=int(place["db"] or 0),
        username=unquote(username) or None,
        password=unquote(password) or None,
        tls=_tls(options) if scheme["tls"] else None,
        service=unquote(place["service"]) if sentinel else None,
        sentinel_username=options.get("sentinel_username"),
        sentinel_password=options.get("sentinel_password"),
    )


def _host(text: str, default_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.hostname.encode("idna") and not re.search(r"[,#\s\0]", text):
            return parts.hostname, default_port if parts.port is None else parts.port
    except ValueError:
        pass
    raise ConfigurationError(f"The Redis URL has no valid host and port. {_ESCAPING}")


def _tls(options: dict[str, str]) -> dict[str, object]:
    tls: dict[str, object] = {name: options[name] for name in _TLS_FILES if name in options}
    for name, file in tls.items():
        if not Path(str(file)).is_file():
            raise ConfigurationError(f"The Redis URL's {name} names no file.")
    for name, choices in _TLS_CHOICES.items():
        choice = options.get(name, next(iter(choices))).lower()
        if choice not in choices:
            raise ConfigurationError(f"The Redis URL's {name} must be {' or '.join(choices)}.")
        tls[name] = choices[choice]
    if tls["ssl_cert_reqs"] == "none":
        tls["ssl_check_hostname"] = False
    return tls
