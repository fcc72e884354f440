import json

from precompact_policies.summary import excerpt


def test_short_text_is_unchanged():
    assert excerpt("All 12 tests passed.", "m4") == "All 12 tests passed."


def test_search_hits_shrink_to_ranked_ids_and_titles():
    hits = [{"id": f"DOC-{n}", "title": f"Guide {n}", "body": "words " * 200} for n in range(30)]
    head, *lines = excerpt(json.dumps({"query": "guide", "hits": hits}), "m4").splitlines()
    assert head.startswith("[m4]") and "30 results" in head
    assert lines == [f"{n + 1}. DOC-{n} Guide {n}" for n in range(5)]


def test_hits_in_markdown_give_their_links():
    text = "\n".join(f"- [Guide {n}](https://example.com/{n}) {'words ' * 40}" for n in range(9))
    assert excerpt(text, "m4").splitlines()[1] == "1. https://example.com/0 Guide 0"


def test_an_error_deep_in_a_huge_log_is_kept():
    steps = "".join(f"step {n} ok\n" for n in range(500_000))
    head, *lines = excerpt(f"{steps}12:00 ERROR disk /dev/sda1 is full\n{steps}", "m4").splitlines()
    assert "1,000,002 lines" in head
    assert 3 <= len(lines) <= 5 and "12:00 ERROR disk /dev/sda1 is full" in lines
