"""The planner, which chooses how a tuned fit spends a device's time and money."""
