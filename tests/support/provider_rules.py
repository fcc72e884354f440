"""What each provider would reject in a list of messages. Shares no code with the product."""

import json

# Responses: call type -> (its id field, its output's type, the output's id field).
CLIENT_CALLS = {
    "function_call": ("call_id", "function_call_output", "call_id"),
    "custom_tool_call": ("call_id", "custom_tool_call_output", "call_id"),
    "computer_call": ("call_id", "computer_call_output", "call_id"),
    "local_shell_call": ("call_id", "local_shell_call_output", "id"),
    "shell_call": ("call_id", "shell_call_output", "call_id"),
    "apply_patch_call": ("call_id", "apply_patch_call_output", "call_id"),
    "tool_search_call": ("call_id", "tool_search_output", "call_id"),
    "video_metadata_call": ("call_id", "video_metadata_call_output", "call_id"),
    "video_read_call": ("call_id", "video_read_call_output", "call_id"),
    "mcp_approval_request": ("id", "mcp_approval_response", "approval_request_id"),
}
CLIENT_OUTPUTS = {output: field for _, output, field in CLIENT_CALLS.values()}
SDK_ONLY_FIELDS = {"parsed", "parsed_arguments", "parsed_output", "created_by"}


def violations(format_name, messages, **options):
    """Why the provider would answer 400; empty if it would not.

    For "openai-responses", `remembered=True` stands for `previous_response_id`, and `reasoned`
    holds the ids of the items that the model produced after a reasoning item.
    """
    if not messages:
        return ["the list of messages is empty"]
    rules = {"openai-chat": chat, "openai-responses": responses, "anthropic": anthropic}[format_name]
    return [*rules(messages, **options), *sdk_leftovers(messages)]


def blocks(message):
    content = message.get("content")
    return content if isinstance(content, list) else []


def sdk_leftovers(messages):
    for at, message in enumerate(messages):
        functions = [call.get("function", {}) for call in message.get("tool_calls") or []]
        for holder in (message, *blocks(message), *functions):
            for field in SDK_ONLY_FIELDS & holder.keys():
                yield f"{at}: unknown parameter {field}"


def is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def chat(messages):
    waiting = set()
    for at, message in enumerate(messages):
        role, content = message.get("role"), message.get("content")
        if role in ("tool", "function"):
            answer = message.get("tool_call_id") if role == "tool" else ("function", message.get("name"))
            if answer not in waiting:
                yield f"{at}: a result must answer a call of the assistant message before it"
            waiting.discard(answer)
        else:
            if waiting:
                yield f"{at}: the calls before this message have no result: {sorted(map(str, waiting))}"
            waiting = {call["id"] for call in message.get("tool_calls") or []}
            if message.get("function_call") and not waiting:
                waiting = {("function", message["function_call"]["name"])}
        if role not in ("system", "developer", "user", "assistant", "tool", "function"):
            yield f"{at}: invalid role"
        if role == "system" and at > 0:
            yield f"{at}: a system message must be the first, and the only one"
        if role == "assistant":
            yield from (f"{at}: {fault}" for fault in chat_assistant(message))
        elif content is None and role != "function":
            yield f"{at}: content is required"
        if content == []:
            yield f"{at}: content must not be an empty list"
        for part in blocks(message):
            if part.get("type") in ("input_text", "output_text", "tool_use", "tool_result"):
                yield f"{at}: invalid part type {part['type']}"
            if part.get("type") == "text" and not isinstance(part.get("text"), str):
                yield f"{at}: a text part needs text"
    if waiting:
        yield f"the last calls have no result: {sorted(map(str, waiting))}"


def chat_assistant(message):
    if message.get("tool_calls") == []:
        yield "tool_calls must not be an empty list"
    if all(message.get(f) is None for f in ("content", "tool_calls", "function_call", "refusal", "audio")):
        yield "an assistant message needs content or calls"
    for call in message.get("tool_calls") or []:
        # vLLM and the gateways to Anthropic parse the arguments.
        if "function" in call and not is_json_object(call["function"].get("arguments") or "{}"):
            yield "the arguments of a call must be a JSON object"


def from_model(item):
    kind = item.get("type") or "message"
    if kind == "message":
        return item.get("role") == "assistant"
    return kind not in CLIENT_OUTPUTS or item.get("execution") == "server"


def responses(items, remembered=False, reasoned=()):
    waiting, called, ids, programs = {}, set(), set(), set()
    has_reasoning = False
    for at, item in enumerate(items):
        kind = item.get("type") or ("message" if "role" in item else "item_reference")
        if kind == "message":
            yield from (f"{at}: {fault}" for fault in responses_message(item))
        elif kind in CLIENT_CALLS and item.get("execution") != "server":
            field, output, _ = CLIENT_CALLS[kind]
            waiting[item[field]] = output
            called.add(item[field])
        elif kind in CLIENT_OUTPUTS and item.get("execution") != "server":
            answer = item.get("call_id") or item.get(CLIENT_OUTPUTS[kind])
            if waiting.pop(answer, None) != kind and (answer in called or not remembered):
                yield f"{at}: no call found for the {kind} of {answer}"
            if kind.endswith("call_output") and kind != "apply_patch_call_output" and "output" not in item:
                yield f"{at}: output is required"
        elif kind == "reasoning":
            follower = items[at + 1] if at + 1 < len(items) else {}
            if not (from_model(follower) and follower.get("id")):
                yield f"{at}: reasoning was provided without its required following item"
            if "summary" not in item:
                yield f"{at}: summary is required"
        elif kind == "program":
            programs.add(item["call_id"])
        elif kind == "program_output" and item["call_id"] not in programs:
            yield f"{at}: no program found for this output"
        caller = item.get("caller") or {}
        if caller.get("type") == "program" and caller.get("caller_id") not in programs:
            yield f"{at}: the program that made this call is missing"
        has_reasoning = kind == "reasoning" or (has_reasoning and from_model(item))
        if item.get("id") in reasoned and not has_reasoning:
            yield f"{at}: item {item['id']} was provided without its required reasoning item"
        if item.get("id") and kind != "local_shell_call_output":
            if item["id"] in ids:
                yield f"{at}: duplicate item {item['id']}"
            ids.add(item["id"])
    for call_id in waiting:
        yield f"no output found for the call {call_id}"


def responses_message(item):
    if item.get("role") not in ("user", "assistant", "system", "developer"):
        yield "invalid role"
    if not isinstance(item.get("content"), str | list):
        yield "content is required"
    wrong = "input_" if item.get("role") == "assistant" else "output_"
    for part in blocks(item):
        if part["type"] in ("text", "image_url") or part["type"].startswith(wrong):
            yield f"invalid part type {part['type']}"


def anthropic(messages):
    waiting, used, running = set(), set(), set()
    for at, message in enumerate(messages):
        role, kinds = message.get("role"), [block["type"] for block in blocks(message)]
        yield from (f"{at}: {fault}" for fault in anthropic_shape(messages, at))
        answers = [block["tool_use_id"] for block in blocks(message) if block["type"] == "tool_result"]
        if waiting - set(answers):
            yield f"{at}: tool_use ids without a tool_result after them: {sorted(waiting - set(answers))}"
        if set(answers) - waiting or len(set(answers)) < len(answers) or (answers and role != "user"):
            yield f"{at}: each tool_result must have one tool_use in the previous message"
        if kinds[: len(answers)] != ["tool_result"] * len(answers):
            yield f"{at}: tool_result blocks must come first"
        waiting = {block["id"] for block in blocks(message) if block["type"] == "tool_use"}
        if waiting & used:
            yield f"{at}: tool_use ids must be unique"
        used |= waiting
        for block in blocks(message):
            if block["type"] in ("server_tool_use", "mcp_tool_use"):
                running.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                if block["tool_use_id"] not in running:
                    yield f"{at}: a server tool's result has no call before it"
                running.discard(block["tool_use_id"])
            if (block.get("caller") or {}).get("tool_id") not in (None, *running):
                yield f"{at}: the server tool that made this call is missing"
    if waiting:
        yield f"the last tool_use ids have no tool_result: {sorted(waiting)}"
    if cache_markers(messages) > 4:
        yield "at most 4 blocks may have cache_control"


def anthropic_shape(messages, at):
    message, last = messages[at], at == len(messages) - 1
    role, content = message.get("role"), message.get("content")
    if role not in ("user", "assistant", "system"):
        yield "invalid role"
    if at == 0 and role != "user" and [block["type"] for block in blocks(message)][:1] != ["compaction"]:
        yield "the first message must have the user role"
    between = (
        at > 0 and messages[at - 1]["role"] != "assistant" and (last or messages[at + 1]["role"] != "user")
    )
    if role == "system" and content and not between:
        yield "a system message must follow a user's turn, and precede the assistant's"
    if not content and not (last and role == "assistant") and not message.get("output_config"):
        yield "content must not be empty"
    inner = [part for block in blocks(message) if block["type"] == "tool_result" for part in blocks(block)]
    for block in (*blocks(message), *inner):
        if block["type"] == "text" and not block["text"].strip():
            yield "text blocks must not be empty"
        if block["type"] == "tool_use" and (role != "assistant" or not isinstance(block["input"], dict)):
            yield "a tool_use block needs the assistant role and an object as its input"
        if block["type"] in ("image_url", "input_text", "output_text"):
            yield f"invalid block type {block['type']}"
        if block["type"] == "compaction" and block.get("signature") and at > 0:
            yield "a signed compaction block must come first"


def cache_markers(value):
    if isinstance(value, list):
        return sum(map(cache_markers, value))
    if isinstance(value, dict):
        return bool(value.get("cache_control")) + cache_markers(value.get("content"))
    return 0
