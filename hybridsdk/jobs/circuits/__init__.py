"""Reduces a user's circuit, once, to the form that every backend runs."""
