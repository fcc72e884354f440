"""What compaction did to a conversation, for the inspector and the terminal. It only reads the store."""

from precompact_console.inspection.inspector import Inspector

__all__ = ["Inspector"]
