"""What must be true of the store after the faults."""

import json
from collections import Counter

from precompact_policies.entries import is_message, surviving
from precompact_policies.events import Setup, Turn
from precompact_policies.records import unpack
from precompact_store.views import load_fold
from tests.chaos.agents import BUDGET


def check_conversation(log, agent):
    events = log.read(agent.id, 1, log.head(agent.id).position)
    if len({(stored.event.stamp.writer, stored.event.stamp.counter) for stored in events}) < len(events):
        yield "an event was doubled"
    kept = surviving(events)
    if [stored.event.message for stored in kept if isinstance(stored.event, Turn)] != agent.messages:
        yield "the log differs from what the agent published"
    setup = [stored.event for stored in events if isinstance(stored.event, Setup)][-1]
    _, fold = load_fold(log, agent.id, setup)
    messages, covered = list(filter(is_message, kept)), fold.covered if fold else 0
    # A stale or repeated fold would have absorbed some message twice, or one that was removed.
    if fold and unpack(fold.memory).clock != sum(stored.position <= covered for stored in messages):
        yield "the fold does not cover each message once"
    if fold and any(marker in fold.summary.text for marker in agent.removed):
        yield "the fold holds removed text"
    if sum(stored.event.tokens for stored in messages if stored.position > covered) > BUDGET.limit:
        yield "the workers did not catch up"


def check_workers(lines):
    events = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]
    commits = Counter(
        (event["conversation"], event["version"]) for event in events if event["event"] == "fold"
    )
    yield from (
        f"{id_}: fold {version} was committed twice" for (id_, version), n in commits.items() if n > 1
    )
    yield from (f"a job raised {event['error']}" for event in events if event["event"] == "fold_failed")
    if not commits:
        yield "no fold was committed"
