"""Names are arbitrary text, lone surrogates included. These encodings keep any two of them apart."""

from urllib.parse import quote


def to_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


def to_text(name: bytes) -> str:
    return name.decode("utf-8", "surrogatepass")


def key_prefix(namespace: str) -> str:
    """What every Redis key of a namespace starts with. It holds no pattern character."""
    return f"precompact:{quote(to_bytes(namespace), safe='')}:"
