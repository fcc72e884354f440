"""Which hosts mean this machine alone."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    """Names are not resolved: one that points here today may point anywhere tomorrow."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(host_header: str) -> bool:
    try:
        return "@" not in host_header and is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
