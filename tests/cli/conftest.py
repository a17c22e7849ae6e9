import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from hybridsdk.cli import app


@pytest.fixture
def cli():
    """Runs a command line, split at spaces, and checks its exit code."""

    def run(line, *more, code=0):
        result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert "unexpected" not in result.stderr
        if "--json" in line and not code:
            return json.loads(result.stdout)
        return result

    return run


@pytest.fixture
def pets():
    """pets.csv, which has an id, a category, missing cells and text labels."""
    rng = np.random.default_rng(0)
    species = rng.choice(["cat", "dog"], 60)
    frame = pd.DataFrame(
        {
            "id": [f"{i:03}" for i in range(60)],
            "weight": (rng.normal(4, 0.5, 60) + 5 * (species == "dog")).round(2),
            "age": np.where(rng.random(60) < 0.1, np.nan, rng.uniform(1, 12, 60).round(1)),
            "coat": rng.choice(["long", "short"], 60),
            "species": species,
        }
    )
    frame.to_csv("pets.csv", index=False)
    return frame
