import sys

import pytest

from precompact_policies.errors import ConfigurationError, StoreUnavailable
from precompact_store.payloads import PayloadFolder
from tests.store.helpers import ODD_NAMES


@pytest.mark.parametrize("scheme", ["", "file://", "memory://"])
def test_names_are_kept_apart(tmp_path, scheme):
    folder, other = (PayloadFolder(f"{scheme}{tmp_path}/payloads", name) for name in ("..", "other"))
    names = [*ODD_NAMES, "x" * 5000]
    for n, name in enumerate(names):
        folder.put(name, {name: b"%d" % n})
    for n, name in enumerate(names):
        other.delete(name)
        assert folder.get(name, [name, "absent"]) == [b"%d" % n, None]
        folder.delete(name)
        assert folder.get(name, [name]) == [None]
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_local_files_are_private(tmp_path):
    PayloadFolder(str(tmp_path), "n").put("c", {"d": b"text"})
    assert sorted(path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")) == [0o600, 0o700, 0o700]


def test_errors_are_typed(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(StoreUnavailable, match="Not a directory"):
        PayloadFolder(str(tmp_path / "file"), "n").put("c", {"d": b""})
    with pytest.raises(ConfigurationError, match="nosuch"):
        PayloadFolder("nosuch://bucket", "n")
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(ConfigurationError, match=r"precompact\[fsspec\]"):
        PayloadFolder(str(tmp_path), "n")
