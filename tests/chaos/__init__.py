"""Runs agents while their workers, store and summarizer fail: `python -m tests.chaos`."""
