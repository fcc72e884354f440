"""The manual's code runs, and its links and settings are real."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from precompact_worker.settings import Settings
from tests.support.provider_server import ProviderServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/quickstart.md", "docs/rollout.md", "docs/multi-agent.md"]
)
def test_the_code_on_a_page_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    program = "".join(f"exec({block!r}, {{'__name__': '__main__'}})\n" for block in blocks)
    with ProviderServer(script=lambda *_: ("It has shipped.", [])) as server:
        environment = {**os.environ, **server.environment, "XDG_DATA_HOME": str(tmp_path)}
        ran = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert blocks and (ran.returncode, ran.stderr, server.rejections) == (0, "", [])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_every_setting_is_documented_and_every_documented_one_exists():
    text = "".join(page.read_text() for page in PAGES)
    names = {name.upper() for name in Settings.model_fields}
    assert [
        name for name in names if name not in text and f"`{name.removeprefix('SUMMARIZER_')}`" not in text
    ] == []
    assert set(re.findall(r"PRECOMPACT_([A-Z_]*[A-Z])\b", text)) <= names
