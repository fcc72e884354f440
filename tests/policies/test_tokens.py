import gzip
import random
from importlib.resources import files

import pytest
import tiktoken
from tiktoken_ext.openai_public import o200k_base

from precompact_policies.tokens import count

CACHED_AS = "fb374d419588a4632f3f557e76b4b70aebbca790"
PIECES = [*" \t\r\n\u00a0\u3000'/.{_1٣aZé\u0301ǅ订😀", "    ", "'ll", "'S", "word", "HTTPServer", "2027"]


@pytest.fixture
def published(tmp_path, monkeypatch):
    """tiktoken's own definition, which also checks the bundled table's hash."""
    packed = files("precompact_policies").joinpath("data/o200k_base.tiktoken.gz").read_bytes()
    (tmp_path / CACHED_AS).write_bytes(gzip.decompress(packed))
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    return tiktoken.Encoding(**o200k_base())


def test_counts_are_those_of_the_published_encoding(published):
    chance = random.Random(0)
    for _ in range(20_000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(20)))
        assert count(text) == len(published.encode_ordinary(text)), ascii(text)
