"""Conversations that hold every kind of message, in each format. `text` fills every field of free text."""

import base64
import json
import random

BLOB = base64.b64encode(random.Random(0).randbytes(30_000)).decode()
IMAGE = f"data:image/png;base64,{BLOB}"
SEAL = BLOB[:400]
MARKER = {"cache_control": {"type": "ephemeral"}}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def said(text, kind="text", **fields):
    return {"type": kind, "text": text, **fields}


def chat_call(call_id, arguments):
    return {
        "id": call_id,
        "type": "function",
        "function": {"name": "run", "arguments": json.dumps(arguments)},
    }


def thinking(text="Let me see."):
    return {"type": "thinking", "thinking": text, "signature": SEAL}


def tool_use(call_id, arguments=None, kind="tool_use", **fields):
    return {"type": kind, "id": call_id, "name": "run", "input": arguments or {}, **fields}


def tool_result(call_id, content, kind="tool_result", **fields):
    return {"type": kind, "tool_use_id": call_id, "content": content, **fields}


def reasoning(item_id, text="Let me see.", sealed=SEAL):
    summary = [said(text, "summary_text")]
    return {"type": "reasoning", "id": item_id, "summary": summary, "encrypted_content": sealed}


def function_call(call_id, arguments=None, **fields):
    call = {"call_id": call_id, "name": "run", "arguments": json.dumps(arguments or {})}
    return {"type": "function_call", "id": f"fc_{call_id}", **call, **fields}


def output(call_id, value, kind="function_call_output", **fields):
    return {"type": kind, "call_id": call_id, "output": value, **fields}


def output_message(item_id, text):
    content = [said(text, "output_text", annotations=[])]
    return assistant(content, type="message", id=item_id, status="completed", phase="commentary")


def chat(text):
    custom = {"id": "c2", "type": "custom", "custom": {"name": "sql", "input": text}}
    return [
        user("Sort out order A-1."),
        assistant(
            [thinking(text), said(text, **MARKER)], thinking_blocks=[thinking(text)], vendor={"a": text}
        ),
        user(
            [said(text), {"type": "image_url", "image_url": {"url": IMAGE}}, {"type": "scent", "note": text}]
        ),
        assistant(
            None, tool_calls=[chat_call("c1", {"path": "a.py", "body": text}), custom], reasoning_content=text
        ),
        {"role": "tool", "tool_call_id": "c2", "content": [said(text)]},
        {"role": "tool", "tool_call_id": "c1", "content": f"{text} {IMAGE[:900]}", "name": "run"},
        assistant(None, function_call={"name": "old", "arguments": json.dumps({"rows": [text, text]})}),
        {"role": "function", "name": "old", "content": text},
        assistant(None, refusal=text),
        user([{"type": "input_audio", "input_audio": {"data": BLOB, "format": "wav"}}]),
        assistant(None, audio={"id": "audio_1"}),
        {"role": "developer", "content": text},
        user(
            [
                {
                    "type": "file",
                    "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{BLOB}"},
                }
            ]
        ),
    ]


def anthropic(text):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BLOB}}
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
    hit = {"type": "web_search_result", "url": "https://a.example", "title": text, "encrypted_content": SEAL}
    ran = {"type": "code_execution_result", "stdout": text, "stderr": "", "return_code": 0, "content": []}
    from_code = {"type": "code_execution_20260120", "tool_id": "s3"}
    return [
        user([said("Sort out order A-1.", **MARKER)]),
        assistant([{"type": "compaction", "content": text, "encrypted_content": SEAL}, said(text)]),
        user([image, document, {"type": "scent", "note": text}]),
        assistant([thinking(text), tool_use("t1", {"path": "a.py", "body": text}), tool_use("t2", **MARKER)]),
        user([tool_result("t2", [said(text), image]), tool_result("t1", text, is_error=True), said(text)]),
        assistant(
            [
                {"type": "redacted_thinking", "data": SEAL},
                tool_use("s1", {"query": text}, "server_tool_use"),
                tool_result("s1", [hit], "web_search_tool_result"),
                tool_use("s2", {"query": text}, "mcp_tool_use", server_name="wiki"),
                tool_result("s2", [said(text)], "mcp_tool_result"),
                said(text, citations=[{"type": "web_search_result_location", "encrypted_index": SEAL}]),
            ],
            vendor={"a": text},
        ),
        user([said(text, **MARKER)]),
        {"role": "system", "content": text},
        assistant([tool_use("s3", {"code": text}, "server_tool_use"), tool_use("t3", caller=from_code)]),
        user([tool_result("t3", text, **MARKER)]),
        assistant([tool_result("s3", ran, "code_execution_tool_result"), said(text)]),
        user(text),
    ]


def responses(text):
    def call(kind, call_id, **fields):
        return {"type": kind, "id": f"item_{call_id}", "call_id": call_id, **fields}

    exited = {"stdout": text, "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}
    tools = [{"type": "function", "name": "find", "description": text, "parameters": {"type": "object"}}]
    from_code = {"type": "program", "caller_id": "p1"}
    return [
        user([said("Sort out order A-1.", "input_text")]),
        {
            "type": "compaction",
            "id": "cmp_1",
            "encrypted_content": SEAL + base64.b64encode(text.encode()).decode(),
        },
        user([said(text, "input_text"), {"type": "input_file", "file_id": "file-1"}]),
        reasoning("rs_1", text),
        output_message("msg_1", text),
        function_call("c1", {"path": "a.py", "body": text}, vendor={"a": text}),
        call("custom_tool_call", "c2", name="sql", input=text),
        call("computer_call", "c3", action={"type": "type", "text": text}, pending_safety_checks=[]),
        call("local_shell_call", "c4", action={"type": "exec", "command": ["echo", text], "env": {}}),
        call("shell_call", "c5", action={"commands": [text, text]}),
        call("apply_patch_call", "c6", operation={"type": "update_file", "path": "a.py", "diff": text}),
        call("tool_search_call", "c7", execution="client", arguments={"query": text}),
        call(
            "video_read_call", "c8", execution="client", start_seconds=0, end_seconds=9, modalities=["audio"]
        ),
        {"type": "mcp_approval_request", "id": "c9", "name": "pay", "server_label": "s", "arguments": "{}"},
        output("c1", [said(text, "input_text"), {"type": "input_image", "image_url": IMAGE}]),
        output("c2", text, "custom_tool_call_output"),
        output("c3", {"type": "computer_screenshot", "image_url": IMAGE}, "computer_call_output"),
        {"type": "local_shell_call_output", "id": "c4", "output": text},
        output("c5", [exited, exited], "shell_call_output"),
        output("c6", text, "apply_patch_call_output", status="failed"),
        {"type": "tool_search_output", "call_id": "c7", "execution": "client", "tools": tools},
        output("c8", text, "video_read_call_output", execution="client"),
        {"type": "mcp_approval_response", "approval_request_id": "c9", "approve": False, "reason": text},
        reasoning("rs_2", text),
        {"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": text}},
        {
            "type": "code_interpreter_call",
            "id": "ci_1",
            "code": text,
            "outputs": [{"type": "logs", "logs": text}],
        },
        {"type": "image_generation_call", "id": "ig_1", "result": BLOB},
        {
            "type": "mcp_call",
            "id": "mcp_1",
            "name": "ask",
            "server_label": "s",
            "arguments": "{}",
            "output": text,
        },
        {"type": "scent", "note": text},
        call("program", "p1", code=text, fingerprint=SEAL),
        function_call("c10", caller=from_code),
        output("c10", text, caller=from_code),
        {"type": "program_output", "id": "po_1", "call_id": "p1", "result": text},
        output_message("msg_2", text),
        {"role": "developer", "content": text},
        user(text),
    ]


BODIES = {"openai-chat": chat, "openai-responses": responses, "anthropic": anthropic}


def turn(format_name, number, text):
    """One step of a tool loop, with reasoning and two parallel calls."""
    ids = [f"n{number}a", f"n{number}b"]
    if format_name == "openai-chat":
        results = [{"role": "tool", "tool_call_id": id_, "content": text} for id_ in ids]
        return [assistant("Next.", tool_calls=[chat_call(id_, {"n": number}) for id_ in ids]), *results]
    if format_name == "anthropic":
        calls = [tool_use(id_, {"n": number}) for id_ in ids]
        return [assistant([thinking(), *calls]), user([tool_result(id_, text) for id_ in ids])]
    calls = [function_call(id_, {"n": number}) for id_ in ids]
    return [reasoning(f"rs_n{number}"), *calls, *(output(id_, text) for id_ in ids)]
