"""Kernels as callables, over a scheduler."""
