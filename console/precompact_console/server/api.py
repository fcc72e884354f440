"""The API: one operation for each method of a conversation, under the same name."""

from collections.abc import Callable

from fastapi import APIRouter
from starlette.responses import Response

import precompact
from precompact.context import Context, Receipt, SwapReport
from precompact_console.server import replies, requests
from precompact_console.server.answers import Conflict, answer, failure
from precompact_console.server.refs import Ref, changes_since
from precompact_console.server.replica import Open, about
from precompact_console.server.routing import Here, Operations
from precompact_policies.errors import (
    ConfigurationError,
    LimitExceeded,
    MalformedMessage,
    PrecompactError,
    UnknownPointer,
)
from precompact_policies.records import Measurement
from precompact_policies.retrieval import Page
from precompact_policies.summary import Brief

operation = Operations(APIRouter(prefix="/v1"), {})
gives_receipt = operation(Receipt, buffers=True)
gives_context = operation(replies.ContextReply, buffers=True)


@gives_context
def context(body: requests.TakeContext, here: Here) -> Response:
    """What to send to the model now. One request can also report usage, change settings and append."""
    with here.opened(body, create=bool(body.messages or body.settings)) as opened:
        _prepare(opened, body)
        appended = opened.append(body.messages, body.key) if body.messages else None
        try:
            return _context(opened, opened.chat.context(), body.last, appended)
        except PrecompactError as error:
            return failure(error, appended)


@gives_receipt
def append(body: requests.Append, here: Here) -> Response:
    """Publishes messages: all of them or none."""
    with here.opened(body, create=bool(body.messages or body.settings)) as opened:
        opened.configure(body.settings)
        return _receipt(opened.append(body.messages, body.key))


@gives_context
def compact(body: requests.Compact, here: Here) -> Response:
    """Publishes what is new in the caller's own list, and gives the context. What it lacks is removed."""
    with here.opened(body, create=True) as opened, about("history", MalformedMessage, LimitExceeded):
        _prepare(opened, body)
        return _context(opened, opened.chat.compact(body.history), body.last)


@gives_context
def swap(body: requests.Swap, here: Here) -> Response:
    """The context, after a swap that is made whether or not one is due."""
    with here.opened(body) as opened:
        return _context(opened, opened.chat.swap(), body.last)


@gives_context
def overflowed(body: requests.Overflowed, here: Here) -> Response:
    """After the provider has refused the last context as too long: a smaller one to retry with."""
    with here.opened(body) as opened:
        opened.session.counted = Ref.parse(body.last).counted
        return _context(opened, opened.chat.overflowed(body.prompt_tokens), body.last)


@gives_receipt
def report_usage(body: requests.ReportUsage, here: Here) -> Response:
    """Corrects the count from the provider's figure for the last context."""
    with here.opened(body) as opened:
        _calibrate(opened, body.last, body.usage)
        return _receipt(opened.session.publish())


@gives_receipt
def configure(body: requests.Configure, here: Here) -> Response:
    """Stores the settings that are given. They apply from the next context on."""
    with here.opened(body, create=True) as opened:
        opened.configure(body.settings)
        return _receipt(opened.session.publish())


@gives_receipt
def pin(body: requests.PinText, here: Here) -> Response:
    """Keeps the text in every context, verbatim, and passes it on in handoffs."""
    return _publish(here, body, lambda chat: chat.pin(body.text), create=True)


@gives_receipt
def plan(body: requests.PinText, here: Here) -> Response:
    """Pins the current plan step in place of the last one."""
    return _publish(here, body, lambda chat: chat.plan(body.text), create=True)


@gives_receipt
def goal(body: requests.PinText, here: Here) -> Response:
    """Pins a goal that outranks the first request, in place of the last one."""
    return _publish(here, body, lambda chat: chat.goal(body.text), create=True)


@gives_receipt
def unpin(body: requests.PinText, here: Here) -> Response:
    """Removes the pin with exactly that text."""
    return _publish(here, body, lambda chat: chat.unpin(body.text))


@gives_receipt
def phase(body: requests.PhaseName, here: Here) -> Response:
    """Starts a phase. Workers freeze a summary of the one that ends, and a context then swaps it in."""
    return _publish(here, body, lambda chat: chat.phase(body.name), create=True)


@gives_receipt
def boundary(body: requests.Target, here: Here) -> Response:
    """Like a phase change, within the phase."""
    return _publish(here, body, lambda chat: chat.boundary())


@gives_receipt
def flag(body: requests.Flag, here: Here) -> Response:
    """Marks the conversation as failing, so that its swaps are logged and it is easy to find."""
    return _publish(here, body, lambda chat: chat.flag(body.reason))


@operation(replies.Pins)
def pins(body: requests.Target, here: Here) -> Response:
    """The pins in force."""
    with here.opened(body) as opened:
        return answer(replies.Pins(opened.chat.pins()))


@operation(replies.Phases)
def phases(body: requests.Target, here: Here) -> Response:
    """The phases' names in order, the current one last."""
    with here.opened(body) as opened:
        return answer(replies.Phases(opened.chat.phases()))


@operation(replies.FrozenPhase)
def phase_summary(body: requests.PhaseName, here: Here) -> Response:
    """The frozen summary of a phase."""
    with here.opened(body) as opened:
        return answer(replies.FrozenPhase(opened.chat.phase_summary(body.name)))


@operation(replies.Recalled)
def recall(body: requests.Recall, here: Here) -> Response:
    """The original message, as an equal JSON value."""
    with here.opened(body) as opened, about("pointer", UnknownPointer):
        return answer(replies.Recalled(opened.chat.recall(body.pointer)))


@operation(Page)
def recall_page(body: requests.RecallPage, here: Here) -> Response:
    """The original's text from an offset, by default small enough to stay in a context."""
    with here.opened(body) as opened, about("pointer", UnknownPointer), about("offset", ConfigurationError):
        return answer(opened.chat.recall_page(body.pointer, body.offset, max_tokens=body.max_tokens))


@operation(replies.Hits)
def search(body: requests.Search, here: Here) -> Response:
    """The messages that best match some words, the evicted ones first."""
    with here.opened(body) as opened:
        return answer(replies.Hits(opened.chat.search(body.query, limit=body.limit)))


@operation(replies.ToolSchemas)
def recall_tools(body: requests.RecallTools) -> Response:
    """The schemas that let a model recall and search. `run-tool` answers its calls."""
    return answer(replies.ToolSchemas(precompact.recall_tools(body.format)))


@operation(replies.ToolOutput)
def run_tool(body: requests.RunTool, here: Here) -> Response:
    """Answers the model's call of a recall tool. Its mistakes come back as text."""
    with here.opened(body) as opened:
        return answer(replies.ToolOutput(opened.chat.run_tool(body.name, body.arguments)))


@operation(replies.Receiver)
def handoff(body: requests.Handoff, here: Here) -> Response:
    """A new conversation for another agent, which opens with a brief and the pins."""
    settings = {name: value for name, value in body.settings or () if value is not None}
    with here.opened(body) as opened, about("id", Conflict):
        if body.id is not None and here.log.head(body.id).position:
            raise Conflict(f"a conversation with the id {body.id!r} exists already")
        receiver = opened.chat.handoff(
            body.to, max_tokens=body.max_tokens, note=body.note, id=body.id, **settings
        )
        return answer(replies.Receiver(receiver.id, body.to))


@operation(Brief)
def brief(body: requests.Target, here: Here) -> Response:
    """The brief that this conversation opened with. Reading it freezes it."""
    with here.opened(body) as opened:
        return answer(opened.chat.brief())


@operation(Brief)
def hand_back(body: requests.HandBack, here: Here) -> Response:
    """Appends this subagent's result, as a brief, to the conversation that handed over to it."""
    with here.opened(body) as opened:
        return answer(opened.chat.hand_back(max_tokens=body.max_tokens, note=body.note))


@operation(Measurement)
def measurement(body: requests.Target, here: Here) -> Response:
    """What requests with `measure_only` have recorded for this agent."""
    with here.opened(body) as opened:
        return answer(opened.chat.measurement())


@operation(replies.Deleted)
def delete(body: requests.Named, here: Here) -> Response:
    """Erases a conversation."""
    return answer(replies.Deleted(here.delete(body.conversation)))


def _publish(
    here: Here,
    target: requests.Target,
    action: Callable[[precompact.Conversation], Receipt],
    *,
    create: bool = False,
) -> Response:
    with here.opened(target, create=create) as opened:
        return _receipt(action(opened.chat))


def _receipt(receipt: Receipt) -> Response:
    return answer(receipt, 200 if receipt.stored else 202)


def _prepare(opened: Open, body: requests.Asking) -> None:
    if body.usage is not None:
        with about("last", ConfigurationError):
            if body.last is None:
                raise ConfigurationError("usage needs `last`, the ref of the context that it is about")
        _calibrate(opened, body.last, body.usage)
    opened.configure(body.settings)
    opened.session.measure_only = body.measure_only


def _calibrate(opened: Open, last: str, prompt_tokens: int) -> None:
    opened.session.counted = Ref.parse(last).counted
    opened.chat.report_usage(prompt_tokens)


def _context(opened: Open, made: Context, last: str | None, appended: Receipt | None = None) -> Response:
    session = opened.session
    view = session.channel.view
    changes = changes_since(Ref.parse(last) if last else None, session.channel)
    if session.measure_only:  # The caller's own list knows no swaps.
        changes = [change for change in changes if change != "swap"]
    reply = replies.ContextReply(
        made.messages,
        made.system,
        made.tokens,
        str(Ref(session.counted, view.position, view.swap.number, view.swap.head.position)),
        "swap" in changes,
        changes,
        SwapReport.of(view.swap) if "swap" in changes else None,
        made.provisional,
        appended,
    )
    return answer(reply, 202 if made.provisional else 200)
