"""A long tool loop on LangChain. Needs `precompact[langchain]`, `langchain-openai` and OPENAI_API_KEY."""

import helpdesk
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from precompact import Budget
from precompact.adapters.langchain import CompactionMiddleware

agent = create_agent(
    "openai:gpt-6-luna",
    tools=[helpdesk.read_ticket, helpdesk.refund],
    system_prompt=helpdesk.INSTRUCTIONS,
    checkpointer=InMemorySaver(),
    middleware=[CompactionMiddleware(Budget(window=8_000))],  # The one changed line.
)
state = agent.invoke({"messages": [helpdesk.REQUEST]}, {"configurable": {"thread_id": "langchain-queue"}})
print(state["messages"][-1].text)
