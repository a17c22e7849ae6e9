"""Configuration, routing, cost, batching, cache and journal."""
