"""Every error that precompact raises on purpose. None of them quotes message text or credentials."""


class PrecompactError(Exception):
    """The root of all precompact errors."""


class ConfigurationError(PrecompactError, ValueError):
    """A setting, name or argument that cannot work."""


class InvalidBudget(ConfigurationError):
    """A budget that leaves no room for a conversation."""


class MalformedMessage(PrecompactError, ValueError):
    """A message that its conversation's format does not allow. Nothing of that call was stored."""


class LimitExceeded(PrecompactError, ValueError):
    """Input past a stated limit of size or nesting. Nothing of that call was stored."""


class BudgetExceeded(PrecompactError):
    """The pinned part cannot fit. `over_by` is the shortfall in tokens."""

    def __init__(self, message: str, over_by: int = 0) -> None:
        super().__init__(message)
        self.over_by = over_by


class NotFound(PrecompactError, LookupError):
    """No conversation, pin, phase or message has that name."""


class UnknownPointer(NotFound):
    """The pointer names no message that this conversation may read."""


class ConversationGone(NotFound):
    """The conversation was deleted, or expired, while it was open."""


class StoreError(PrecompactError):
    """The store holds something that this release cannot read."""


class StoreUnavailable(StoreError):
    """The store cannot be reached, or refuses to work."""


class StoreBehind(StoreError):
    """The store has lost events that it had acknowledged."""


class BufferFull(StoreError):
    """An outage has outlasted the buffer. Nothing of that call was taken."""


class UndeliveredEvents(StoreError):
    """The client was closed while events still waited for the store."""


class BrokerUnavailable(PrecompactError):
    """The broker cannot be reached, or refuses to work."""


class InvalidExport(PrecompactError, ValueError):
    """A file that is not a whole export. Nothing of it was stored."""


class SummarizerError(PrecompactError):
    """A summarizer gave no usable answer. `kind` is a short label for metrics."""

    def __init__(self, message: str, kind: str = "error") -> None:
        super().__init__(message)
        self.kind = kind
