"""Export and import: conversations as JSON Lines, to keep or to move to another store."""

from precompact_store.transfer.exporting import export
from precompact_store.transfer.importing import import_

__all__ = ["export", "import_"]
