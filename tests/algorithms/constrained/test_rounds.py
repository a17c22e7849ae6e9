import csv
import itertools
import pickle

import dimod
import numpy as np
import pytest

from hybridsdk import BudgetExceeded, HybridError, InfeasibleWarning, QuboJob, Scheduler
from hybridsdk.algorithms.constrained.local_search import LocalSearch
from hybridsdk.plugin import AnnealBackend, AnnealCapabilities, Billing, Reads
from hybridsdk_neal import NealBackend
from tests import constrained_problems as problems
from tests.qubos import Plain, guess


def run(model, scheduler=None, **options):
    return (scheduler or Scheduler()).run(QuboJob(model, seed=0, **options))


def knapsack(items=50, seed=0):
    """A model, and its optimum by dynamic programming."""
    profits, weights = np.random.default_rng(seed).integers(1, 100, (2, items))
    best = np.zeros(weights.sum() // 2 + 1)
    for profit, weight in zip(profits, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + profit)
    return problems.knapsack(profits, [weights], [len(best) - 1]), -best[-1]


def assert_honest(cqm, result):
    assert result.feasible == cqm.check_feasible(result.solution)
    assert result.energy == pytest.approx(cqm.objective.energy(result.solution), abs=1e-9)


@pytest.mark.filterwarnings("ignore::hybridsdk.InfeasibleWarning")
@pytest.mark.parametrize("seed", range(25))
def test_random_models_get_their_optimum_or_are_called_infeasible(seed):
    cqm = problems.random_model(seed)
    minimum = problems.enumerated_minimum(cqm)
    result = run(cqm, target=minimum + 1e-9 if minimum < np.inf else None)
    assert_honest(cqm, result)
    assert result.feasible == (minimum < np.inf)
    assert not result.feasible or result.energy == pytest.approx(minimum)
    assert not result.optimal


@pytest.mark.parametrize("annealer", ["native", "neal"])
def test_a_knapsack_of_50_items_is_within_a_percent(annealer):
    cqm, optimum = knapsack()
    result = run(cqm, Scheduler(anneal=annealer), sweeps=100)
    assert_honest(cqm, result)
    assert result.feasible
    assert result.energy <= 0.99 * optimum
    assert result.backend == annealer
    # The penalties, and not only the local search after them, must be doing the work.
    assert float(result.note.rstrip(".").split()[-1]) <= 0.97 * optimum


def test_every_read_of_a_feasible_result_is_feasible_and_distinct():
    flows, distances = np.random.default_rng(0).integers(10, size=(2, 6, 6))
    cqm = problems.quadratic_assignment(flows, distances)
    result = run(cqm)
    orders = map(list, itertools.permutations(range(6)))
    assert result.energy == min((flows * distances[order][:, order]).sum() for order in orders)
    assert len(np.unique(result.samples, axis=0)) == len(result.samples) > 1
    assert (np.diff(result.energies) >= 0).all()
    for read in result.samples:
        assert cqm.check_feasible(dict(zip(result.variables, read, strict=True)))


def test_the_solution_has_the_models_values_and_best_has_bits():
    count, spin = dimod.Integer("count", lower_bound=-5, upper_bound=6), dimod.Spin("spin")
    cqm = dimod.CQM()
    cqm.set_objective(count * count + 6 * count + spin)
    result = run(cqm)
    assert result.solution == {"count": -3, "spin": -1}
    assert result.best == {**{("count", k): int(k == 1) for k in range(4)}, "spin": 0}
    assert run(count * count + 6 * count).solution == {"count": -3}


def test_integers_need_no_bounds():
    x, y = dimod.Integers("xy")
    cqm = dimod.CQM()
    cqm.set_objective(5 * x + 7 * y)
    cqm.add_constraint(3 * x + 5 * y >= 1_000_001)
    assert run(cqm).energy == run(cqm, method="exact").energy == 1_400_003


@pytest.mark.parametrize("method", ["anneal", "exact"])
@pytest.mark.parametrize("small", [1, 0.5])
def test_a_large_weight_does_not_pass_a_violation_off_as_rounding(method, small):
    x, y = dimod.Integer("x"), dimod.Integer("y", upper_bound=5)
    cqm = dimod.CQM()
    cqm.set_objective(-10 * x - y)
    cqm.add_constraint(10**8 * x + small * y <= 3 * 10**8)
    assert run(cqm, method=method).solution == {"x": 3, "y": 0}


def test_weights_at_the_limit_of_precision_still_give_a_feasible_answer():
    result = run(problems.knapsack([1, 1], [[10**14, 10**14 + 1]], [2 * 10**14]))
    assert result.feasible
    assert sum(result.solution.values()) < 2


def test_the_local_search_moves_a_whole_lot_to_save_its_set_up():
    first, second, stock = (dimod.Integer(name, upper_bound=1000) for name in "abs")
    set_up, cqm = dimod.Binary("y"), dimod.CQM()
    cqm.set_objective(200 * set_up + stock)
    cqm.add_constraint(first - stock == 70)
    cqm.add_constraint(stock + second == 83)
    cqm.add_constraint(second - 1000 * set_up <= 0)
    model, start = QuboJob(cqm).model, {"a": 70, "b": 83, "s": 0, "y": 1}
    values = np.array([[start[name] for name in model.variables]])
    (improved,) = LocalSearch(model).improve(values, np.random.default_rng(0))
    assert model.solution(improved) == {"a": 153, "b": 0, "s": 83, "y": 0}


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
@pytest.mark.parametrize("seed", range(2))
def test_polynomials_of_higher_order_get_their_minimum(vartype, seed):
    random = np.random.default_rng(seed)
    terms = [tuple(random.choice(10, random.integers(6), replace=False)) for _ in range(30)]
    polynomial = dimod.BinaryPolynomial({term: random.normal() for term in terms}, vartype)
    minimum = dimod.ExactPolySolver().sample_poly(polynomial).first.energy
    for method in ("anneal", "exact"):
        result = run(polynomial, method=method)
        assert result.energy == pytest.approx(minimum)
        assert polynomial.energy(result.solution) == pytest.approx(minimum)


def test_a_dict_may_hold_terms_of_any_order():
    result = run({(): 1, ("a",): 1, ("b", "b"): 1, ("a", "b", "c"): -3})
    assert (result.solution, result.energy) == ({"a": 1, "b": 1, "c": 1}, 0)


@pytest.mark.parametrize(("method", "message"), [("anneal", "was found"), ("exact", "cannot all")])
def test_an_infeasible_model_is_never_called_solved(method, message):
    a, b = dimod.Binaries("ab")
    cqm = dimod.CQM()
    cqm.add_constraint(a + b >= 3, label="too many")
    with pytest.warns(InfeasibleWarning, match=f"{message}.*'too many'"):
        result = run(cqm, method=method)
    assert not result.feasible
    assert not result.optimal
    assert result.violations == {"too many": 1}


def test_a_search_starts_from_initial_and_stops_at_the_target():
    cqm, optimum = knapsack(20)
    solved = run(cqm, target=optimum)
    assert solved.energy == optimum
    assert solved.usage.submissions < run(cqm).usage.submissions
    again = run(cqm, target=optimum, initial=solved.solution)
    assert (again.energy, again.usage.submissions) == (optimum, 0)


def test_a_seed_fixes_the_result_of_a_job_and_of_its_pickle():
    job = QuboJob(knapsack(20)[0], seed=3)
    first, second = (Scheduler().run(one) for one in (job, pickle.loads(pickle.dumps(job))))
    assert np.array_equal(first.samples, second.samples)
    assert np.array_equal(pickle.loads(pickle.dumps(first)).samples, first.samples)


def test_ctrl_c_keeps_the_best_so_far():
    class Interrupted(AnnealBackend):
        capabilities = AnnealCapabilities()

        def sample(self, request):
            raise KeyboardInterrupt

    cqm, _ = knapsack(20)
    with pytest.warns(RuntimeWarning, match="interrupted"):
        result = run(cqm, Scheduler(anneal=Interrupted()), time_limit=100)
    assert result.interrupted
    assert result.feasible
    assert_honest(cqm, result)


def test_a_useless_annealer_still_gives_a_feasible_answer_and_the_note_says_so():
    class AllOnes(AnnealBackend):
        capabilities = AnnealCapabilities()

        def sample(self, request):
            return Reads(np.ones((request.reads, request.variables), dtype=np.uint8))

    result = run(knapsack(20)[0], Scheduler(anneal=AllOnes()))
    assert result.feasible
    assert "None of the backend's own reads was feasible" in result.note


def test_a_paid_search_keeps_to_its_plan_whatever_its_time_limit():
    class Paid(NealBackend):
        billing = Billing(price_per_submission=0.1)

    scheduler = Scheduler(anneal=Paid(sweeps=10))
    job = QuboJob(knapsack(10)[0], time_limit=1000, reads=1, seed=0)
    plan, usage = scheduler.plan(job), scheduler.run(job).usage
    assert usage.submissions <= plan.submissions == 60
    assert usage.cost <= plan.cost + 1e-9


def unlabelled_qubo():
    return (dimod.quicksum(i * bit for i, bit in enumerate(dimod.Binaries(8))) - 9) ** 2


def unlabelled_integers():
    return dimod.Integer(upper_bound=9) * dimod.Spin() - dimod.Binary()


def unlabelled_polynomial():
    labels = list(unlabelled_qubo().variables)
    return dimod.BinaryPolynomial({tuple(labels[i : i + 4]): i - 2.5 for i in range(5)}, "SPIN")


@pytest.mark.parametrize(
    "model",
    [lambda: knapsack(10)[0], unlabelled_qubo, unlabelled_integers, unlabelled_polynomial],
)
def test_a_rerun_pays_for_no_round_twice_although_dimod_draws_new_labels(model):
    asked = []

    def answer(request):
        asked.append(request.seed)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return guess(request)

    def program():
        with Scheduler(anneal=Plain(answer, Billing(metered=True))) as scheduler:
            return run(model(), scheduler, target=-1e9)

    with pytest.raises(KeyboardInterrupt):
        program()
    assert program().feasible
    assert [asked.count(seed) for seed in asked[:3]] == [1, 1, 1]


def test_a_model_is_decomposed_only_if_no_annealer_takes_it_whole():
    def answer(request):
        if len(small.requests) > 3:
            raise KeyboardInterrupt
        return guess(request)

    cqm, small = knapsack(12)[0], Plain(answer, max_variables=8)
    assert run(cqm, Scheduler(anneal=[small, "native"])).backend == "native"
    with pytest.raises(HybridError, match="at most 8 variables"):
        run(cqm, Scheduler(anneal=small), decompose=False)
    with pytest.warns(RuntimeWarning, match="best so far"):
        assert run(cqm, Scheduler(anneal=small)).feasible
    assert [request.variables for request in small.requests] == [8] * 4


def test_a_paid_decomposition_must_be_asked_for_and_fit_the_budget():
    small = Plain(guess, Billing(metered=True, price_per_submission=0.1), max_variables=8)
    with Scheduler(anneal=small, max_cost=10) as scheduler:
        with pytest.raises(HybridError, match=r"decompose=True.*at most 60 rounds, each"):
            run(knapsack(12)[0], scheduler)
        with pytest.raises(BudgetExceeded):
            run(knapsack(12)[0], scheduler, decompose=True)
    assert not small.requests


def test_a_constrained_model_runs_by_qaoa():
    cqm, optimum = knapsack(8)
    result = run(cqm, method="qaoa", reads=64)
    assert (result.energy, result.feasible) == (optimum, True)
    assert result.usage.executions > 0


def test_the_published_instances_reach_their_records(public_data):
    with (public_data / "constrained" / "best_known.csv").open() as file:
        records = list(csv.DictReader(file))
    slack = {"dimacs-independent-set": 0, "qaplib": 0.03, "tsplib": 0.03}
    for record in records:
        best = float(record["best_known"]) * (-1 if record["sense"] == "max" else 1)
        goal = best + slack.get(record["problem"], 0.01) * abs(best)
        cqm = problems.published(public_data / "constrained" / record["file"])
        result = run(cqm, target=goal)
        assert cqm.check_feasible(result.solution)
        assert best <= cqm.objective.energy(result.solution) <= goal, record["file"]


def test_what_no_qubo_can_hold_is_refused():
    x, bit = dimod.Real("x"), dimod.Binary("bit")
    with pytest.raises(ValueError, match="'x' is continuous"):
        QuboJob(x + bit)
    cqm = dimod.CQM()
    cqm.add_constraint(bit <= 0, label="wish", weight=2)
    with pytest.raises(ValueError, match="'wish' is soft"):
        QuboJob(cqm)
    with pytest.raises(TypeError, match="from_discrete_quadratic_model"):
        QuboJob(dimod.DQM())
    with pytest.raises(TypeError, match="read_qubo"):
        QuboJob("plan.lp")


@pytest.mark.parametrize("method", ["anneal", "exact"])
def test_an_unbounded_model_is_called_so(method):
    with pytest.warns(RuntimeWarning, match="unbounded, since 'n'"):
        assert not run(dimod.Binary("bit") - dimod.Integer("n"), method=method).optimal


def test_the_note_blames_no_backend_that_was_never_asked():
    result = run(dimod.Integer("n"), target=0)
    assert (result.usage.submissions, "backend" in result.note) == (0, False)


def test_the_objective_of_a_model_can_be_solved_alone():
    cqm, _ = knapsack(5)
    assert run(cqm.objective).energy == sum(cqm.objective.linear.values())


@pytest.mark.parametrize(
    ("initial", "message"),
    [({}, "no value for the variable 'n'"), ({"n": 4}, "value 4"), ([1.5], "1.5"), ([1, 1], "1 v")],
)
def test_a_bad_start_is_refused(initial, message):
    with pytest.raises(ValueError, match=message):
        QuboJob(dimod.Integer("n", upper_bound=3), initial=initial)
