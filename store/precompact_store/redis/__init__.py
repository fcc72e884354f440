"""The shared store: Redis or Valkey, with each change made by one Lua script."""
