"""The errors that both backends raise, worded once."""

from precompact_policies.errors import ConfigurationError, ConversationGone, StoreBehind, StoreError
from precompact_store.backend import FORMAT_VERSION


def check_format(stored: int) -> None:
    if stored > FORMAT_VERSION:
        raise StoreError(
            f"The store has format version {stored}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade precompact."
        )


def off_the_log(conversation: str, *, deleted: bool) -> Exception:
    if deleted:
        return ConversationGone(f"Conversation {conversation!r} was deleted or has expired.")
    return StoreBehind(f"The store has lost events of conversation {conversation!r}.")


def bad_bookmark() -> Exception:
    return ConfigurationError("The bookmark is not from this store's feed.")
