"""Paid and remote work: budgeted, written down before it is sent, and never sent twice."""
