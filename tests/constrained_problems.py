"""Well-known problems as dimod's constrained models, written the way that a user would."""

import itertools

import dimod
import numpy as np


def knapsack(profits, weights, capacities):
    """`profits` is a vector, or a triangular matrix whose other entries reward pairs of items."""
    profits = np.diag(profits) if np.ndim(profits) == 1 else np.asarray(profits)
    cqm = dimod.CQM.from_bqm(dimod.BQM(-profits.astype(float), "BINARY"))
    for row, capacity in zip(weights, capacities, strict=True):
        cqm.add_constraint_from_iterable(enumerate(row), "<=", capacity)
    return cqm


def independent_set(nodes, edges):
    cqm = dimod.CQM.from_bqm(dimod.BQM(dict.fromkeys(range(nodes), -1), {}, 0, "BINARY"))
    for u, v in edges:
        cqm.add_constraint_from_iterable([(u, 1), (v, 1)], "<=", 1)
    return cqm


def quadratic_assignment(flows, distances):
    """Bit `size * i + j` puts facility i at place j."""
    size = len(flows)
    cqm = dimod.CQM.from_bqm(dimod.BQM(np.kron(flows, distances).astype(float), "BINARY"))
    grid = np.arange(size * size).reshape(size, size)
    for line in grid.tolist():
        cqm.add_discrete(line)
    for line in grid.T.tolist():
        cqm.add_constraint_from_iterable(zip(line, itertools.repeat(1)), "==", 1)
    return cqm


def tour(distances):
    return quadratic_assignment(np.roll(np.eye(len(distances)), 1, axis=1), distances)


def published(path):
    """A public instance, by the format that its name shows."""
    text = path.read_text()
    if path.suffix == ".gph":
        lines = [line.split() for line in text.splitlines() if line.startswith(("p", "e"))]
        edges = [(int(u) - 1, int(v) - 1) for _, u, v in lines[1:]]
        return independent_set(int(lines[0][2]), edges)
    if path.suffix == ".tsp":
        numbers = text.partition("EDGE_WEIGHT_SECTION")[2].partition("EOF")[0].split()
        size = int((2 * len(numbers)) ** 0.5)
        distances = np.zeros((size, size))
        distances[np.tril_indices(size)] = numbers
        return tour(distances + distances.T)
    numbers = np.array([word for word in text.split() if word.isdecimal()], dtype=float)
    size = int(numbers[0])
    if path.suffix == ".qap":
        return quadratic_assignment(*numbers[1:].reshape(2, size, size))
    if path.name.startswith("mknap"):
        count = int(numbers[1])
        profits, weights, capacities = np.split(numbers[3:], [size, size + size * count])
        return knapsack(profits, weights.reshape(count, size), capacities)
    diagonal, pairs, rest = np.split(numbers[1:], [size, size * (size + 1) // 2])
    profits = np.diag(diagonal)
    profits[np.triu_indices(size, 1)] = pairs
    return knapsack(profits, [rest[2 : 2 + size]], rest[1:2])


def random_model(seed):
    """A small model with every type of variable, sense and degree, which may be infeasible."""
    random, cqm = np.random.default_rng(seed), dimod.CQM()
    variables = []
    for label in range(random.integers(2, 7)):
        lower = int(random.integers(-3, 3))
        upper = lower + int(random.integers(0, 6))
        integer = dimod.Integer(label, lower_bound=lower, upper_bound=upper)
        variables.append([dimod.Binary(label), dimod.Spin(label), integer][random.integers(3)])
    unit = random.choice([1, 0.1, 1000])

    def expression(products):
        terms = [unit * int(random.integers(-5, 6)) * variable for variable in variables]
        for i, j in random.integers(len(variables), size=(products, 2)):
            terms.append(unit * int(random.integers(-3, 4)) * variables[i] * variables[j])
        return dimod.quicksum(terms) + unit * int(random.integers(-2, 3))

    cqm.set_objective(expression(4))
    for _ in range(random.integers(0, 4)):
        left, sense = expression(random.choice([0, 0, 2])), random.choice(["<=", ">=", "=="])
        cqm.add_constraint_from_model(left, str(sense), unit * int(random.integers(-4, 5)))
    return cqm


def enumerated_minimum(cqm):
    """The least feasible objective by dimod's own enumeration, or infinity."""
    record = dimod.ExactCQMSolver().sample_cqm(cqm).record
    return record.energy[record.is_feasible].min(initial=np.inf)
