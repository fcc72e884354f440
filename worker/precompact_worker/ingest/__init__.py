"""Events over the broker: from runtimes that have no access to the store."""
