"""A tool loop on Anthropic's Messages API, with thinking. Needs `anthropic` and ANTHROPIC_API_KEY."""

import uuid

from anthropic import Anthropic, BadRequestError
from helpdesk import INSTRUCTIONS, REQUEST, SCHEMAS, TOOLS

from precompact import Budget, Precompact

client = Anthropic()
tools = [
    {"name": schema["name"], "description": schema["description"], "input_schema": schema["parameters"]}
    for schema in SCHEMAS
]


def ask(context):
    with client.messages.stream(
        model="claude-sonnet-5-6",
        max_tokens=1_000,
        thinking={"type": "adaptive"},
        system=context.system,
        messages=context.messages,
        tools=tools,
    ) as stream:
        return stream.get_final_message()


with Precompact() as pc:
    chat = pc.conversation(
        uuid.uuid4().hex,
        format="anthropic",
        budget=Budget(window=8_000),  # Small, so that this short run swaps. Use your model's own.
        tools=tools,
        system=INSTRUCTIONS,
    )
    chat.append({"role": "user", "content": REQUEST})
    while True:
        try:
            reply = ask(chat.context())
        except BadRequestError as error:
            if "prompt is too long" not in error.message:
                raise
            reply = ask(chat.overflowed())
        chat.report_usage(reply.usage)
        chat.append(reply)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": TOOLS[block.name](**block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        if not results:
            break
        chat.append({"role": "user", "content": results})
    print("".join(block.text for block in reply.content if block.type == "text"))
