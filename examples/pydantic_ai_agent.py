"""A long tool loop on pydantic-ai. Needs `precompact[pydantic-ai]` and OPENAI_API_KEY."""

import helpdesk
from pydantic_ai import Agent, UsageLimits

from precompact import Budget
from precompact.adapters.pydantic_ai import Compaction

agent = Agent(
    "openai:gpt-6-luna",
    instructions=helpdesk.INSTRUCTIONS,
    tools=[helpdesk.read_ticket, helpdesk.refund],
    capabilities=[Compaction(Budget(window=8_000))],  # The one changed line.
)
result = agent.run_sync(
    helpdesk.REQUEST, conversation_id="pydantic-ai-queue", usage_limits=UsageLimits(request_limit=200)
)
print(result.output)
