"""Opt-in with TEST_PACKAGING=1, as it needs the package index."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
# For where no network namespace can be made.
REFUSE_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(97))
"""

pytestmark = [
    pytest.mark.skipif(not os.environ.get("TEST_PACKAGING"), reason="set TEST_PACKAGING=1"),
    pytest.mark.timeout(900),
]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def network_namespace():
    for prefix in (["unshare", "--net"], ["unshare", "--map-root-user", "--net"]):
        if subprocess.run(["env", *prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    return []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_demo_runs_with_no_network(source, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    run(programs / "pip", "install", package, cwd=tmp_path)

    home = tmp_path / "home"
    home.mkdir()
    (tmp_path / "sitecustomize.py").write_text(REFUSE_NETWORK)
    bare = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "PYTHONPATH": str(tmp_path)}
    shown = run(*network_namespace(), programs / "precompact", "demo", cwd=home, env=bare)
    assert "time stalled" in shown
    assert not list(home.iterdir())
