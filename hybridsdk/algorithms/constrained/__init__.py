"""Solves constrained models by rounds of penalised QUBOs."""
