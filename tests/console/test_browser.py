"""The inspector in headless Chromium. Every test also fails on a script error or a blocked resource."""

import re

import pytest
from playwright.sync_api import expect

from precompact import Budget, Precompact
from tests.support.api_server import ApiServer
from tests.support.browser import CHROMIUM, chromium
from tests.support.dialogue import REQUEST, tool_turns
from tests.support.story import EMAIL, SECRET, HalfRightSummarizer, tell
from tests.support.workers import WorkerProcess

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
expect.set_options(timeout=20_000)

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
HOSTILE = f"../a?b#c%2F&{MARKUP}"
TOKEN = "a-token-for-tests"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('browser') / 'store.db'}"
    with Precompact(url, summarizer=HalfRightSummarizer()) as client:
        tell(client, HOSTILE, extra=f" {MARKUP}", receiver=MARKUP, turns=40).flag(f"Repeats itself {MARKUP}")
        client.conversation("half \ud83d", budget=Budget(window=4_000)).append(REQUEST)
        rewound = client.conversation("rewound", budget=Budget(window=4_000))
        rewound.compact([REQUEST, *tool_turns(50)])
        rewound.compact([REQUEST])
        client.conversation("long", budget=Budget(window=4_000)).compact([REQUEST, *tool_turns(150)])
        client.conversation("shared", agent="writer", budget=Budget(window=4_000)).append(REQUEST)
        client.conversation("shared", agent="critic", budget=Budget(window=8_000)).context()
    return url


@pytest.fixture(scope="module")
def server(store):
    with ApiServer(store) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
        assert not faults
        assert page.evaluate("window.ran") is None


@pytest.fixture
def story(page, server):
    page.goto(server.url)
    page.get_by_role("link", name=HOSTILE, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    yield page
    expect(page.locator("main img, main script, dialog img, dialog script")).to_have_count(0)
    assert SECRET not in page.content() and EMAIL not in page.content()


def test_the_list_filters_by_id_and_by_flag(page, server):
    page.goto(server.url)
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(8)
    page.get_by_label("Flagged only").check()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Flagged: Repeats itself <img")
    page.reload()
    expect(rows).to_have_count(1)
    page.get_by_label("Filter by id").fill("no such id")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_the_curve_marks_tiers_trigger_swaps_and_phases(story):
    expect(story.locator("polygon.tier")).to_have_count(5)
    assert story.locator("polyline.trigger").get_attribute("points")
    expect(story.locator("text.phase").last).to_have_text("report")
    story.locator("circle.swap").first.click()
    expect(story.get_by_label("Swap", exact=True)).to_have_value(re.compile("Swap 1 of"))
    story.get_by_label("Next swap").press("Enter")
    story.reload()
    expect(story.get_by_label("Swap", exact=True)).to_have_value(re.compile("Swap 2 of"))


def test_a_swap_shows_side_by_side_and_leads_to_originals(story):
    before, after, dialog = (
        story.get_by_label("Before"),
        story.get_by_label("After"),
        story.get_by_role("dialog"),
    )
    evicted = before.locator(".evicted", has_text="has invoice").first
    evicted.click()
    expect(evicted.locator("pre")).to_contain_text(MARKUP)
    expect(after).to_contain_text("Write to [email], and use the key [redacted]")
    after.locator(".added pre button").first.click()
    expect(dialog.locator("pre")).not_to_be_empty()
    story.keyboard.press("Escape")
    chip = story.locator(".identifiers button.chip").first
    chip.click()
    expect(dialog.locator("mark")).to_have_text(chip.inner_text())


def test_all_messages_of_a_large_context_come(page, server):
    page.goto(f"{server.url}/#/conversation?id=long")
    expect(page.get_by_label("Before").locator(".line")).to_have_count(301)


def test_facts_link_to_their_source_and_rejections_give_a_reason(story):
    story.get_by_role("tab", name="Swaps").press("ArrowRight")
    story.locator("tbody tr", has_text="has invoice").first.get_by_role("button").click()
    expect(story.get_by_role("dialog").locator("mark")).to_contain_text("has invoice")
    story.keyboard.press("Escape")
    story.get_by_role("tab", name="Rejected").click()
    expect(story.locator("tbody tr").first).to_contain_text(re.compile("RF-99999.*dropped.*quote"))


def test_the_handoff_graph_leads_to_receivers(story):
    story.get_by_role("tab", name="Handoffs").click()
    expect(story.locator(".graph a")).to_have_count(4)
    story.locator(".graph a", has=story.locator(".agent", has_text="approvals")).click()
    expect(story.get_by_role("heading", level=1)).to_have_text(f"{HOSTILE}/approvals")
    expect(story.locator(".graph [aria-current] .agent")).to_have_text("approvals")
    expect(story.locator(".brief")).to_contain_text("Audit March")


def test_empty_undone_and_missing_states(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="half").click()
    for tab, text in [
        ("Swaps", "No swaps"),
        ("Facts", "No facts"),
        ("Rejected", "Nothing was"),
        ("Handoffs", "No handoffs"),
    ]:
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)
    for id, text in [("rewound", "Undone by a rewind"), ("missing", "Not found")]:
        page.goto(f"{server.url}/#/conversation?id={id}")
        expect(page.get_by_role("alert")).to_contain_text(text)


def test_each_agent_has_a_view_of_its_own(page, server):
    page.goto(f"{server.url}/#/conversation?id=shared")
    expect(page.locator(".stats")).to_contain_text("of 3,500")
    page.get_by_label("Agent").select_option("critic")
    expect(page.locator(".stats")).to_contain_text("of 7,000")


def test_the_theme_follows_the_system_and_the_switch(page, server):
    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_the_token_and_the_fleet_page(page, shared_redis, namespace):
    url, addresses = shared_redis.url, []
    page.on("request", lambda sent: addresses.append(sent.url))
    with (
        WorkerProcess(url, namespace=namespace) as worker,
        ApiServer(url, namespace=namespace, token=TOKEN) as api,
    ):
        page.goto(api.url)
        for token, text in [("wrong", "That token was refused"), (TOKEN, "No conversations yet")]:
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(text)).to_be_visible()
        api.call("context", "c", settings={"budget": {"window": 4_000}}, messages=[REQUEST, *tool_turns(50)])
        page.get_by_role("link", name="Fleet").click()
        expect(page.get_by_role("cell", name=str(worker.process.pid), exact=True)).to_be_visible()
        expect(page.locator(".stats")).to_contain_text(re.compile(r"Lag[\d.]+ s.*Ready rate\d+%"))
    page.get_by_role("link", name="Conversations").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    assert not any(TOKEN in address for address in addresses)
