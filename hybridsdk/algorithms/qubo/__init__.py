"""Algorithms for annealers."""
