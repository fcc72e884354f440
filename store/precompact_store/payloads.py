"""Payloads in a folder or bucket, in place of the store: `URL/NAMESPACE/CONVERSATION/DIGEST`.

Each part is a hash of the name, so no name can act as path syntax or exceed a file system's limits.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from precompact_policies.errors import ConfigurationError, StoreUnavailable
from precompact_store.files import written_whole
from precompact_store.names import to_bytes
from precompact_store.urls import public_url


class PayloadFolder:
    def __init__(self, url: str, namespace: str) -> None:
        try:
            from fsspec.core import url_to_fs
            from fsspec.implementations.local import LocalFileSystem
        except ImportError:
            raise ConfigurationError("A payload folder needs fsspec: install precompact[fsspec].") from None
        self._name = public_url(url)
        try:
            self._files, root = url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise ConfigurationError(f"The payload folder {self._name} cannot be used: {error}") from None
        except Exception as error:
            raise self._unavailable(error) from None
        self._local = isinstance(self._files, LocalFileSystem)
        self._root = f"{root.rstrip('/')}/{_part(namespace)}"

    def put(self, conversation: str, payloads: Mapping[str, bytes]) -> None:
        folder = self._folder(conversation)
        with self._translated():
            for digest, data in payloads.items():
                if self._local:
                    _write_privately(Path(folder, _part(digest)), data)
                else:
                    self._files.makedirs(folder, exist_ok=True)
                    self._files.pipe_file(f"{folder}/{_part(digest)}", data)

    def get(self, conversation: str, digests: Sequence[str]) -> list[bytes | None]:
        folder = self._folder(conversation)
        with self._translated():
            return [self._read(f"{folder}/{_part(digest)}") for digest in digests]

    def delete(self, conversation: str) -> None:
        folder = self._folder(conversation)
        with self._translated(), suppress(FileNotFoundError):
            self._files.invalidate_cache(folder)  # Other processes have written here too.
            self._files.rm(folder, recursive=True)

    def _folder(self, conversation: str) -> str:
        return f"{self._root}/{_part(conversation)}"

    def _read(self, path: str) -> bytes | None:
        try:
            return bytes(self._files.cat_file(path))
        except FileNotFoundError:
            return None

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each fsspec driver has errors of its own.
            raise self._unavailable(error) from None

    def _unavailable(self, error: Exception) -> StoreUnavailable:
        # A driver's own message may quote a signed URL.
        cause = getattr(error, "strerror", None) or type(error).__name__
        return StoreUnavailable(f"The payload folder {self._name} is unavailable: {cause}.")


def _part(name: str) -> str:
    return hashlib.sha256(to_bytes(name)).hexdigest()[:40]


def _write_privately(path: Path, data: bytes) -> None:
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(path, private=True) as file:
        file.write(data)
