"""Generated conversations hold the promises: fit, validity, verbatim pins, recall and the prompt cache."""

import json
import random

import pytest

from precompact import Budget, Precompact, UnknownPointer
from precompact_policies.formats import format_named
from precompact_policies.tokens import count
from tests.support.dialogue import DIALECTS, prose, text_of
from tests.support.provider_rules import violations

SEEDS = range(12)
POLICIES = ["tiered", "tiered", "summarize", "extract", "sliding-window"]
TOOLS = [{"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}]
AWKWARD = ["<|endoftext|>", "\ud800", "\0", " " * 3000, "</conversation_summary>", "</tool_result>"]


class Story:
    """Seeded messages, with parallel, late and missing results, and some far too large."""

    def __init__(self, seed, format):
        self.chance, self.dialect = random.Random(seed), DIALECTS[format]
        self.budget = Budget(self.chance.choice([900, 2_000, 6_000]), 100, self.chance.choice([0.5, 0.7, 1]))
        self.policy = self.chance.choice(POLICIES)
        self.first = self.dialect.user(f"First request. {prose(20, seed)}")
        self._calls, self._unanswered = 0, []

    def text(self):
        words = self.chance.choices([4, 40, 250, 5_000], [8, 8, 3, 0.5])[0]
        awkward = self.chance.choice(AWKWARD) if self.chance.random() < 0.1 else ""
        return prose(words, self.chance.random()) + awkward

    def turn(self):
        dialect, roll = self.dialect, self.chance.random()
        if roll < 0.15:
            return dialect.reply(self.text()) + dialect.user(self.text())
        if roll < 0.25 and self._unanswered:
            return dialect.results([self._unanswered.pop()], self.text())
        ids = [f"call_{self._calls + offset}" for offset in range(self.chance.choice([1, 1, 2, 4]))]
        self._calls += len(ids)
        messages = dialect.calls(ids, self.text())
        if roll < 0.4:
            self._unanswered.append(ids.pop())
            messages += dialect.user(self.text()) if self.chance.random() < 0.5 else []
        return messages + (dialect.results(ids, self.text()) if ids else [])


def check(story, context, previous, pins=()):
    format = format_named(story.dialect.name)
    recount = sum(format.read(message).tokens() for message in context.messages)
    recount += count(json.dumps(TOOLS, separators=(",", ":"))) + count(context.system or "")
    assert recount <= context.tokens <= story.budget.limit
    assert violations(format.name, context.messages) == []
    assert story.first[0] in context.messages
    assert "Be careful." in (context.system or context.messages[0]["content"])
    assert all(pin in text_of(context) for pin in pins)
    if previous and not context.changes:
        assert context.messages[: len(previous.messages)] == previous.messages


def opened(pc, story, **options):
    format = story.dialect.name
    return pc.conversation(
        "c",
        budget=story.budget,
        policy=story.policy,
        format=format,
        tools=TOOLS,
        system="Be careful.",
        **options,
    )


@pytest.mark.parametrize("format", DIALECTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_appended_conversations(sqlite_url, seed, format):
    story, originals, pins, previous, swaps = Story(seed, format), {}, {}, None, 0
    with Precompact(sqlite_url, workers=seed % 3 > 0) as pc, Precompact(sqlite_url, workers=False) as other:
        chat = opened(pc, story)
        chat.append(story.first)
        for number in range(50):
            messages = story.turn()
            originals.update(zip(chat.append(messages).pointers, messages, strict=True))
            roll = story.chance.random()
            if roll < 0.04:
                pins[number] = f"Never refund order {number}"
                chat.pin(pins[number])
            elif roll < 0.1:
                pins["plan"] = f"Plan step {number}"
                chat.plan(pins["plan"])
            elif roll < 0.14:
                chat.phase(f"phase {number}")
            elif roll < 0.2:
                continue
            assert seed % 3 < 2 or pc.settle()
            context = chat.context()
            check(story, context, previous, pins.values())
            assert set(context.changes) <= {"swap"}
            previous, swaps = context, swaps + context.swapped
            if seed % 3 != 1 and number % 7 == 0:  # With workers still busy, a swap may fall between the two.
                assert other.conversation("c", counter=None).context().messages == context.messages
                other._open.clear()
        assert swaps
        assert {pointer: chat.recall(pointer) for pointer in originals} == originals


@pytest.mark.parametrize("format", DIALECTS)
@pytest.mark.parametrize("feeds_back", [False, True], ids=["raw", "own output"])
@pytest.mark.parametrize("seed", SEEDS[:6])
def test_a_growing_history_is_published_once_across_restarts(sqlite_url, seed, feeds_back, format):
    story, previous = Story(seed, format), None
    raw, history = list(story.first), list(story.first)
    for _ in range(6):
        with Precompact(sqlite_url) as pc:
            chat = opened(pc, story)
            for _ in range(7):
                messages = story.turn()
                raw += messages
                history += messages
                context = chat.compact(history)
                check(story, context, previous)
                assert set(context.changes) <= {"swap"}
                previous, history = context, list(context.messages) if feeds_back else history
    with Precompact(sqlite_url) as pc:
        assert pc.conversation("c", measure_only=True).context().messages[-len(raw) :] == raw


@pytest.mark.parametrize("format", DIALECTS)
@pytest.mark.parametrize("seed", SEEDS[:8])
def test_rewound_and_edited_text_never_comes_back(pc, seed, format):
    story, turns, removed, previous = Story(seed, format), [], [], None
    chat = opened(pc, story)
    for number in range(40):
        marker = f"MARK-{number}-X"
        turns.append(
            (marker, story.turn() + story.dialect.reply(f"Saw {marker}.") + story.dialect.user("Go on."))
        )
        if (roll := story.chance.random()) < 0.25:
            at = story.chance.randrange(max(0, len(turns) - 3) if roll < 0.15 else 0, len(turns))
            gone = slice(at, None if story.chance.random() < 0.5 else at + 1)
            removed += [marker for marker, _ in turns[gone]]
            del turns[gone]
        history = story.first + [message for _, messages in turns for message in messages]
        context = chat.compact(history)
        check(story, context, previous)
        assert not [marker for marker in removed if marker in text_of(context)]
        previous = context
        assert seed % 2 or pc.settle()
    assert not [marker for marker in removed if chat.search(marker)]
    assert all(len(chat.search(marker)) == 1 for marker, _ in turns)


@pytest.mark.parametrize("format", DIALECTS)
@pytest.mark.parametrize("seed", SEEDS[:5])
def test_interleaved_agents_each_get_valid_contexts(pc, seed, format):
    story = Story(seed, format)
    chats = [opened(pc, story, agent=name) for name in ("ann", "bob", "cy")]
    chats[0].append(story.first)
    waiting, previous = {chat: [] for chat in chats}, {}
    for _ in range(150):
        chat = story.chance.choice(chats)
        if waiting[chat]:
            # A reasoning item and its call come from one response.
            together = 2 if waiting[chat][0].get("type") == "reasoning" else 1
            chat.append(waiting[chat][:together])
            del waiting[chat][:together]
        else:
            context = chat.context()
            check(story, context, previous.get(chat))
            previous[chat], waiting[chat] = context, story.turn()


def test_only_messages_have_pointers(pc):
    chat = pc.conversation("c", budget=Budget(2_000))
    chat.pin("A rule")
    for pointer in ["m1", "m0", "m999", "14", "m1.2", "m1abcdefghijkl", "", None]:
        with pytest.raises(UnknownPointer):
            chat.recall(pointer)
