"""LP files, dimod's files and OR-Library's."""

import itertools
import json
from pathlib import Path

import dimod
import numpy as np
import pytest
from dimod.serialization import coo

from hybridsdk.datasets import read_qubo

LP = "Maximize\n 3 x + 2 y\nSubject To\n room: x - y <= 1\nBounds\n y <= 2\nGeneral\n x y\nEnd\n"
ORLIB = "2\n2 3\n1 1 4\n1 2 -3\n2 2 1\n3 2\n1 3 2\n2 2 -1\n"


def written(content):
    Path("problem").write_bytes(content.encode() if isinstance(content, str) else content)
    return "problem"


def test_or_library_instances_are_maximised_with_pairs_counted_twice():
    objectives = [lambda a, b: 4 * a - 6 * a * b + b, lambda a, b, c: 4 * a * c - b]
    for instance, objective in enumerate(objectives, 1):
        problem = read_qubo(written(ORLIB), instance=instance)
        assert (problem.format, problem.maximized) == ("orlib", True)
        for bits in itertools.product((0, 1), repeat=instance + 1):
            assert -(bits @ problem.Q @ bits) == objective(*bits)


@pytest.mark.parametrize(
    "text",
    [
        LP,
        LP.replace("\n", "\r\n"),
        LP.replace("\n", "\r"),
        LP.replace("Maximize", "MAXIMISE"),
        LP.replace("Maximize\n", "\\ Minimize nothing\nmax "),
        LP.replace("x - y", "x \N{MINUS SIGN}\N{NO-BREAK SPACE}y"),
        LP.encode("utf-16"),
    ],
)
def test_an_lp_file_means_the_same_however_it_was_typed(text):
    problem = read_qubo(written(text))
    assert (problem.format, problem.maximized) == ("lp", True)
    assert dict(problem.Q.objective.linear) == {"x": -3, "y": -2}
    assert dict(problem.Q.constraints["room"].lhs.linear) == {"x": 1, "y": -1}


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
def test_dimods_files_give_back_the_model(vartype):
    bqm = dimod.BQM({0: -1, 7: 0.5}, {(0, 3): 2, (3, 7): -4}, 0, vartype)
    with bqm.to_file() as file:
        contents = [file.read(), json.dumps(bqm.to_serializable()), coo.dumps(bqm, True)]
    for content in contents:
        assert bqm == read_qubo(written(content)).Q
    format = "coo" if vartype == "BINARY" else "coo-spin"
    assert bqm == read_qubo(written(coo.dumps(bqm)), format).Q
    cqm = dimod.CQM.from_bqm(bqm)
    with cqm.to_file() as file:
        assert cqm.is_equal(read_qubo(written(file.read())).Q)


def test_a_coordinate_file_keeps_weights_in_scientific_notation():
    bqm = read_qubo(written("# vartype=BINARY\n0 0 -1e-3\n0 1 +2E2\n")).Q
    np.testing.assert_array_equal([bqm.linear[0], bqm.quadratic[0, 1]], [-1e-3, 200])


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (ORLIB, {}, "choose an instance from 1 to 2"),
        (ORLIB, {"instance": 3}, "choose an instance from 1 to 2"),
        ("3" + ORLIB[1:], {}, "2 instances, but its header says 3"),
        (ORLIB[:-7], {}, "1 entries, but its header says 2"),
        (ORLIB.replace("2 3", "2 2"), {}, "line 5: expected `N ENTRIES`"),
        ("0 0 1\n0 1 2\n", {}, "--format coo .* or --format coo-spin"),
        ("# vartype=SPIN\n0 1 2\n", {"format": "coo"}, "not in the format coo"),
        (LP[:-4], {}, "must finish with End"),
        (LP.replace("End", "SOS\n s: S1:: x:1 y:2\nEnd"), {}, "line 9: 'SOS' is not supported"),
        (LP.replace("room:", "room: x = 1 ->"), {}, "line 4: '->' is not supported"),
        ("Subject To\n x <= 1\nEnd\n", {"format": "lp"}, "Minimize or Maximize"),
        (b"DIMODBQM\x02\x00", {}, "damaged"),
        (b"DIMODDQM\x01\x00", {}, "holds none of"),
        ('{"a": 1}', {}, "not the JSON of a dimod"),
    ],
)
def test_an_unclear_or_broken_file_is_refused(content, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_qubo(written(content), **options)
