"""A long multi-agent run that needs no model, server or network."""

from precompact_console.demo.lanes import fill_store

__all__ = ["fill_store"]
