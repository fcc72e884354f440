"""One message at a time: reading, pricing, clipping and errors."""

import base64
import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from precompact_policies.errors import MalformedMessage
from precompact_policies.formats import FORMATS, detect_format, read_new
from precompact_policies.formats.base import NO_RESULT_YET
from precompact_policies.tokens import count
from tests.policies.formats import bodies
from tests.policies.formats.bodies import BLOB, BODIES, IMAGE, SEAL, assistant, said, user
from tests.support.provider_rules import violations

CHAT, RESPONSES, ANTHROPIC = (FORMATS[name] for name in ("openai-chat", "openai-responses", "anthropic"))
LONG = "The parcel ORD-77 left the depot at noon. " * 300
each_format = pytest.mark.parametrize("name", FORMATS)


def shorten(text):
    return text if len(text) <= 300 else text[:250] + " [cut]"


def pairing(reading):
    return [call.id for call in reading.calls], [result.call_id for result in reading.results]


@each_format
def test_no_base64_or_reasoning_is_read_as_text(name):
    for message in BODIES[name]("plain"):
        reading = read_new(FORMATS[name], message)
        assert SEAL[:40] not in reading.plain()
        assert reading.tokens() < 5_000
    thought = {"openai-responses": bodies.reasoning("rs_1", LONG)}.get(
        name, assistant([bodies.thinking(LONG)])
    )
    reading = read_new(FORMATS[name], thought)
    assert reading.plain() == ""
    assert reading.tokens() > count(LONG)


@each_format
def test_every_text_is_counted(name):
    for short, long in zip(BODIES[name]("x"), BODIES[name](LONG), strict=True):
        copies = json.dumps(long).count(LONG)
        growth = FORMATS[name].read(long).tokens() - FORMATS[name].read(short).tokens()
        assert growth >= copies * (count(LONG) - 100), short


@each_format
def test_clip_makes_every_message_small_and_keeps_the_conversation_valid(name):
    format, messages = FORMATS[name], BODIES[name](LONG)
    assert violations(name, messages) == []
    clipped = [format.clip(message, shorten) for message in messages]
    assert messages == BODIES[name](LONG)
    for before, after in zip(messages, clipped, strict=True):
        assert pairing(read_new(format, after)) == pairing(format.read(before))
        assert format.read(after).tokens() < 350
        assert SEAL not in json.dumps(after)
    assert violations(name, [message for message in map(format.unbind, clipped) if message]) == []


@pytest.mark.parametrize(
    "arguments",
    [{"body": LONG}, {"rows": list(range(5_000))}, {f"k{n}": n for n in range(5_000)}, {"a": {"b": [LONG]}}],
    ids=["text", "list", "keys", "nested"],
)
def test_clipped_arguments_stay_an_object_with_its_short_values(arguments):
    arguments = {"path": "src/db.py", **arguments}
    for format, message in (
        (CHAT, assistant(None, tool_calls=[bodies.chat_call("c", arguments)])),
        (RESPONSES, bodies.function_call("c", arguments)),
        (ANTHROPIC, assistant([bodies.tool_use("c", arguments)])),
    ):
        (call,) = format.read(format.clip(message, shorten)).calls
        assert json.loads(call.arguments)["path"] == "src/db.py"
        assert len(call.arguments) < 600


@each_format
def test_clip_merges_many_short_parts(name):
    message = user([said("a few words", "input_text" if name == "openai-responses" else "text")] * 3_000)
    assert len(json.dumps(FORMATS[name].clip(message, shorten))) < 500


@each_format
def test_every_kind_of_call_gets_a_valid_placeholder(name):
    format, messages = FORMATS[name], BODIES[name]("x")
    calls = [message for message in messages if format.read(message).calls]
    for turn in [calls[:-1]] if format.itemized else [[message] for message in calls]:
        answers = format.answers(turn, [])
        assert violations(name, [user("Go"), *turn, *answers]) == []
        shown = "".join(format.read(answer).plain() for answer in answers)
        assert shown.count(NO_RESULT_YET) == sum(len(format.read(message).calls) for message in turn)
        assert not any(answer.get("approve") for answer in answers)


def test_anthropic_results_become_one_message_that_starts_with_them():
    call = assistant([bodies.tool_use("a"), bodies.tool_use("b"), bodies.tool_use("c")])
    first = user([said("Here:"), bodies.tool_result("b", "B", **bodies.MARKER)])
    (answer,) = ANTHROPIC.answers([call], [first, user([bodies.tool_result("a", "A")])])
    assert [block.get("tool_use_id") for block in answer["content"]] == ["b", "a", "c", None]
    assert json.dumps(answer).count("cache_control") == 1
    assert ANTHROPIC.answers([call], [answer])[0] is answer


def test_chat_system_messages_merge_with_their_cache_markers():
    marked = said("Rules.", **bodies.MARKER)
    _, prompt = CHAT.prompt(
        None, [{"role": "system", "content": [marked]}, {"role": "system", "content": "More."}]
    )
    assert prompt == [{"role": "system", "content": [marked, said("More.")]}]


def test_unbind_removes_signed_thinking_from_chat_messages():
    details = [{"type": "reasoning.text", "format": "anthropic-claude-v1", "signature": SEAL}]
    message = assistant(
        [bodies.thinking(), said("Hi")], thinking_blocks=[bodies.thinking()], reasoning_details=details
    )
    assert CHAT.unbind(message) == assistant([said("Hi")])
    plain = assistant("Hi", reasoning_content="Unsigned.")
    assert CHAT.unbind(plain) is plain
    assert CHAT.unbind(assistant([bodies.thinking()])) is None


def test_a_pdf_is_priced_by_its_pages():
    def price(pages):
        data = base64.b64encode(b"%PDF /Type /Pages " + b"<< /Type /Page >>" * pages).decode()
        source = {"type": "base64", "media_type": "application/pdf", "data": data}
        return ANTHROPIC.read(user([{"type": "document", "source": source}])).priced

    assert price(10) == 10 * price(1) > 0


def test_a_data_url_in_text_costs_what_the_provider_bills_but_is_not_read():
    text = json.dumps({"order": "A-1", "scan": IMAGE}).replace("/", "\\/")
    reading = CHAT.read({"role": "tool", "tool_call_id": "c", "content": text})
    assert json.loads(reading.results[0].text) == {"order": "A-1", "scan": "[base64 data]"}
    assert reading.tokens() >= count(text) > len(BLOB) // 3


def test_server_tools_are_read_with_their_results():
    served = ANTHROPIC.read(bodies.anthropic("tides")[5]).served
    assert [(call.id, call.arguments) for call, _ in served] == [
        (s, '{"query":"tides"}') for s in ("s1", "s2")
    ]
    assert served[0][1].text == "url: https://a.example\ntitle: tides"


@each_format
def test_a_message_in_another_format_names_that_format(name):
    assert detect_format(BODIES[name]("x")) == name
    for other in set(FORMATS) - {name}:
        for message in bodies.turn(name, 1, "x"):
            with pytest.raises(MalformedMessage, match=f"looks like {name}"):
                read_new(FORMATS[other], message)


def test_plain_messages_are_taken_for_chat():
    assert detect_format([user("Hi"), assistant([said("Hello")]), None]) == "openai-chat"


@pytest.mark.parametrize(
    ("format", "message", "field"),
    [
        (CHAT, {"role": "tool", "content": "x"}, "tool_call_id"),
        (CHAT, {"role": "robot", "content": "x"}, "role"),
        (
            CHAT,
            assistant(None, tool_calls=[{"id": "c", "function": {"name": "f"}}]),
            r"\[0\].function.arguments",
        ),
        (RESPONSES, {"type": "function_call_output", "call_id": "c", "output": {}}, "output"),
        (RESPONSES, {"content": "x"}, "type or a role"),
        (ANTHROPIC, assistant([said("x"), {**bodies.tool_use("c"), "input": "{}"}]), r"content\[1\].input"),
        (ANTHROPIC, user([]), "content"),
    ],
)
def test_an_error_names_the_field(format, message, field):
    with pytest.raises(MalformedMessage, match=field):
        read_new(format, message)


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@each_format
def test_any_wrong_field_is_a_typed_error_or_harmless(name):
    format, gone = FORMATS[name], object()
    for original in json.loads(json.dumps(BODIES[name]("SECRET")).replace(BLOB, SEAL)):
        for *path, key in places(original):
            for wrong in (gone, None, 7, True, "", "SECRET", [], {}, ["SECRET"], [{}], {"type": ["SECRET"]}):
                holder = message = copy.deepcopy(original)
                for step in path:
                    holder = holder[step]
                holder[key] = wrong
                if wrong is gone:
                    del holder[key]
                survives(format, message)


VOCABULARY = """role user assistant tool system function content type text tool_calls function_call name id
arguments input tool_use tool_result server_tool_use mcp_tool_result tool_use_id call_id output source
function_call_output shell_call_output computer_call image file data caller compaction reasoning SECRET"""
WORDS = st.sampled_from(VOCABULARY.split())
JSON = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    max_leaves=8,
)


@settings(max_examples=150)
@given(
    st.fixed_dictionaries({}, optional=dict.fromkeys(("role", "type", "content", "call_id", "output"), JSON))
)
def test_any_json_is_a_typed_error_or_harmless(message):
    for format in FORMATS.values():
        survives(format, message)


def survives(format, message):
    detect_format([message])
    try:
        reading = read_new(format, message)
    except MalformedMessage as error:
        assert "SECRET" not in str(error)
        return
    clipped = format.clip(message, lambda text: text[:5])
    assert pairing(format.read(clipped)) == pairing(reading), message
    for shown in filter(None, (format.unbind(message), format.unbind(clipped))):
        format.read(shown).tokens()
    for mended in format.mend([bodies.reasoning("rs"), message], [assistant("x"), message])[1:]:
        format.read(mended)
    for answer in format.answers([message], []) if reading.calls else ():
        format.read(answer)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["text", "refusal", "thinking", "image_url", "scent"]), st.text())))
def test_chat_counts_at_least_the_text_of_all_parts(parts):
    message = assistant([{"type": kind, "text": text, "refusal": ""} for kind, text in parts])
    assert CHAT.read(message).tokens() >= 3 + count("\n".join(text for _, text in parts))
