"""Compares policies on continuation, constraint retention, the token curve and the redo rate."""
