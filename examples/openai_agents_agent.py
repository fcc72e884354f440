"""A long tool loop on the OpenAI Agents SDK. Needs `precompact[openai-agents]` and OPENAI_API_KEY."""

import helpdesk
from agents import Agent, SQLiteSession, function_tool

from precompact import Budget
from precompact.adapters.openai_agents import CompactingRunner

Runner = CompactingRunner(Budget(window=8_000))  # In place of `from agents import Runner`.

agent = Agent(
    name="helpdesk",
    instructions=helpdesk.INSTRUCTIONS,
    tools=[function_tool(helpdesk.read_ticket), function_tool(helpdesk.refund)],
)
result = Runner.run_sync(agent, helpdesk.REQUEST, session=SQLiteSession("agents-queue"), max_turns=200)
print(result.final_output)
