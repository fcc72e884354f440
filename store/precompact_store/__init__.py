"""Durable state: the event log, folds, swaps, leases and payloads, on Redis or SQLite."""
