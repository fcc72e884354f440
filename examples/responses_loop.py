"""A tool loop on OpenAI's Responses API. Needs OPENAI_API_KEY."""

import json
import uuid

from helpdesk import INSTRUCTIONS, REQUEST, SCHEMAS, TOOLS
from openai import BadRequestError, OpenAI

from precompact import Budget, Precompact

client = OpenAI()
tools = [{"type": "function", **schema} for schema in SCHEMAS]


def ask(context):
    with client.responses.stream(
        model="gpt-6-luna",
        instructions=context.system,
        input=context.messages,
        tools=tools,
        store=False,
        include=["reasoning.encrypted_content"],
    ) as stream:
        return stream.get_final_response()


with Precompact() as pc:
    chat = pc.conversation(
        uuid.uuid4().hex,
        format="openai-responses",
        budget=Budget(window=8_000),  # Small, so that this short run swaps. Use your model's own.
        tools=tools,
        system=INSTRUCTIONS,
    )
    chat.append({"role": "user", "content": REQUEST})
    while True:
        try:
            response = ask(chat.context())
        except BadRequestError as error:
            if error.code != "context_length_exceeded":
                raise
            response = ask(chat.overflowed())
        chat.report_usage(response.usage)
        chat.append(response.output)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            break
        for call in calls:
            result = TOOLS[call.name](**json.loads(call.arguments))
            chat.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
    print(response.output_text)
