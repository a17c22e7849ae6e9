"""Settings, and the one way that a job runs: route, price, batch and send."""
