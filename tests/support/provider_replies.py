"""A scripted reply in each provider's shape, whole and as the events of a stream."""

import json
from typing import NamedTuple


class Reply(NamedTuple):
    serial: int
    model: str
    thought: str
    signature: str
    text: str
    calls: list  # Of (name, arguments).
    prompt_tokens: int


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chat(reply):
    calls = [
        {
            "id": f"call_{reply.serial}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]
    message = {"role": "assistant", "content": reply.text, "reasoning_content": reply.thought}
    message |= {"tool_calls": calls} if calls else {}
    return {
        "id": f"chatcmpl-{reply.serial}",
        "object": "chat.completion",
        "created": 1,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": 40,
            "total_tokens": reply.prompt_tokens + 40,
        },
    }


def chat_events(body):
    choice = body["choices"][0]
    message = choice["message"]
    deltas = [{"role": "assistant", "reasoning_content": message["reasoning_content"]}]
    deltas += [{"content": half} for half in halves(message["content"])]
    for index, call in enumerate(message.get("tool_calls", [])):
        first, second = halves(call["function"]["arguments"])
        opening = {**call, "index": index, "function": {**call["function"], "arguments": first}}
        deltas += [
            {"tool_calls": [opening]},
            {"tool_calls": [{"index": index, "function": {"arguments": second}}]},
        ]
    chunk = {**body, "object": "chat.completion.chunk", "usage": None}
    for delta in deltas:
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {**chunk, "choices": [], "usage": body["usage"]}
    yield "[DONE]"


def responses(reply):
    output = [
        {
            "type": "reasoning",
            "id": f"rs_{reply.serial}",
            "summary": [{"type": "summary_text", "text": reply.thought}],
            "encrypted_content": reply.signature,
        },
        {
            "type": "message",
            "id": f"msg_{reply.serial}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
        },
    ]
    for index, (name, arguments) in enumerate(reply.calls):
        ids = {"id": f"fc_{reply.serial}_{index}", "call_id": f"call_{reply.serial}_{index}"}
        call = {"name": name, "arguments": json.dumps(arguments), "status": "completed"}
        output.append({"type": "function_call", **ids, **call})
    return {
        "id": f"resp_{reply.serial}",
        "object": "response",
        "created_at": 1,
        "model": reply.model,
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": reply.prompt_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 40,
            "output_tokens_details": {"reasoning_tokens": 10},
            "total_tokens": reply.prompt_tokens + 40,
        },
    }


def responses_events(body):
    events = [("created", {"response": {**body, "status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(body["output"]):
        empty = {"reasoning": {"summary": []}, "message": {"content": []}, "function_call": {"arguments": ""}}
        at = {"output_index": index, "item_id": item["id"]}
        events.append(("output_item.added", {"output_index": index, "item": item | empty[item["type"]]}))
        events += [(kind, at | fields) for kind, fields in item_events(item)]
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append(("completed", {"response": body}))
    for number, (kind, fields) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def item_events(item):
    if item["type"] == "function_call":
        yield from (("function_call_arguments.delta", {"delta": half}) for half in halves(item["arguments"]))
        yield "function_call_arguments.done", {"arguments": item["arguments"], "name": item["name"]}
        return
    if item["type"] == "message":
        (part,), at, names = item["content"], {"content_index": 0}, ("content_part", "output_text")
    else:
        (part,), at = item["summary"], {"summary_index": 0}
        names = ("reasoning_summary_part", "reasoning_summary_text")
    yield f"{names[0]}.added", {**at, "part": {**part, "text": ""}}
    yield from ((f"{names[1]}.delta", {**at, "delta": half, "logprobs": []}) for half in halves(part["text"]))
    yield f"{names[1]}.done", {**at, "text": part["text"], "logprobs": []}
    yield f"{names[0]}.done", {**at, "part": part}


def anthropic(reply):
    content = [
        {"type": "thinking", "thinking": reply.thought, "signature": reply.signature},
        {"type": "text", "text": reply.text},
    ]
    for index, (name, arguments) in enumerate(reply.calls):
        content.append(
            {"type": "tool_use", "id": f"toolu_{reply.serial}_{index}", "name": name, "input": arguments}
        )
    cached = reply.prompt_tokens // 2  # `input_tokens` leaves out what the cache served.
    return {
        "id": f"msg_{reply.serial}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.prompt_tokens - cached,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 40,
        },
    }


def anthropic_events(body):
    yield {"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "tool_use":
            empty = {"input": {}}
            deltas = [
                {"type": "input_json_delta", "partial_json": h} for h in halves(json.dumps(block["input"]))
            ]
        else:
            fields = [field for field in block if field != "type"]
            empty = dict.fromkeys(fields, "")
            deltas = [{"type": f"{field}_delta", field: block[field]} for field in fields]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": body["usage"]}
    yield {"type": "message_stop"}


SHAPES = {
    "openai-chat": (chat, chat_events),
    "openai-responses": (responses, responses_events),
    "anthropic": (anthropic, anthropic_events),
}
