"""Validated, immutable jobs and their results."""
