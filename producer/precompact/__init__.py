"""Keeps long-running LLM agents inside their context budget without making them wait."""

from precompact.aio import AsyncConversation, AsyncPrecompact
from precompact.client import Precompact
from precompact.context import Context, Receipt
from precompact.conversation import Conversation
from precompact.tools import RECALL_TOOL_NAMES, recall_tools
from precompact_policies.budget import Budget
from precompact_policies.errors import (
    BrokerUnavailable,
    BudgetExceeded,
    BufferFull,
    ConfigurationError,
    ConversationGone,
    InvalidBudget,
    InvalidExport,
    LimitExceeded,
    MalformedMessage,
    NotFound,
    PrecompactError,
    StoreBehind,
    StoreError,
    StoreUnavailable,
    SummarizerError,
    UndeliveredEvents,
    UnknownPointer,
)
from precompact_policies.notes import Claim
from precompact_policies.policy import Policy
from precompact_policies.strategies import Strategy, register_policy
from precompact_policies.summary import Brief
from precompact_worker.summarizers import Draft, Summarizer, SummaryRequest, register_summarizer

__all__ = [
    "RECALL_TOOL_NAMES",
    "AsyncConversation",
    "AsyncPrecompact",
    "Brief",
    "BrokerUnavailable",
    "Budget",
    "BudgetExceeded",
    "BufferFull",
    "Claim",
    "ConfigurationError",
    "Context",
    "Conversation",
    "ConversationGone",
    "Draft",
    "InvalidBudget",
    "InvalidExport",
    "LimitExceeded",
    "MalformedMessage",
    "NotFound",
    "Policy",
    "Precompact",
    "PrecompactError",
    "Receipt",
    "StoreBehind",
    "StoreError",
    "StoreUnavailable",
    "Strategy",
    "Summarizer",
    "SummarizerError",
    "SummaryRequest",
    "UndeliveredEvents",
    "UnknownPointer",
    "recall_tools",
    "register_policy",
    "register_summarizer",
]
