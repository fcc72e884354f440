"""The embedded store: one SQLite file, shared by threads and processes."""
