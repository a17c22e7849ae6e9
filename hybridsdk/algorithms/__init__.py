"""Turns jobs into backend requests, and their answers into results."""
