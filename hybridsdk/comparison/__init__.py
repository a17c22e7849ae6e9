"""The study behind `compare`, and its verdict."""
