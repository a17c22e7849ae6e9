"""Estimators, their methods and tuning, comparison, and model files."""
