"""Feeds a recorded run through the real pipeline."""
