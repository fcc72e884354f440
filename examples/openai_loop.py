"""A tool loop on OpenAI's Chat Completions API. Needs OPENAI_API_KEY."""

import json
import uuid

from helpdesk import INSTRUCTIONS, REQUEST, SCHEMAS, TOOLS
from openai import BadRequestError, OpenAI

from precompact import Budget, Precompact

client = OpenAI()
tools = [{"type": "function", "function": schema} for schema in SCHEMAS]


def ask(context):
    with client.chat.completions.stream(
        model="gpt-6-luna", messages=context.messages, tools=tools, stream_options={"include_usage": True}
    ) as stream:
        return stream.get_final_completion()


with Precompact() as pc:
    # A small window, so that this short run swaps. Use your model's own.
    chat = pc.conversation(uuid.uuid4().hex, budget=Budget(window=8_000), tools=tools, system=INSTRUCTIONS)
    chat.append({"role": "user", "content": REQUEST})
    while True:
        try:
            completion = ask(chat.context())
        except BadRequestError as error:
            if error.code != "context_length_exceeded":
                raise
            completion = ask(chat.overflowed())
        chat.report_usage(completion.usage)
        reply = completion.choices[0].message
        chat.append(reply)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            chat.append({"role": "tool", "tool_call_id": call.id, "content": result})
    print(reply.content)
