"""The scikit-learn estimators, each with its training methods."""
