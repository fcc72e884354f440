"""Pure compaction logic: no network, clock or queue."""
