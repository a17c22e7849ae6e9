"""The annealer and the HHL solver by themselves, each checked against the classical answer."""

import itertools

import numpy as np

from hybridsdk import HHLJob, QuboJob, Scheduler, hhl_circuit

scheduler = Scheduler()

# Max-Cut on a random graph. The weight of the cut x is -x'Qx.
edges = np.triu(np.random.default_rng(0).random((12, 12)) < 0.4, 1).astype(float)
edges += edges.T
Q = edges - np.diag(edges.sum(axis=1))
cut = scheduler.run(QuboJob(Q, reads=50, seed=0))
every = np.array(list(itertools.product([0, 1], repeat=len(Q))))
largest = -((every @ Q) * every).sum(axis=1).min()
print(f"Max-Cut on {cut.backend}: {cut.best} cuts {-cut.energy:g} edges; the most is {largest:g}")

# A linear system. The result has the solution's sign and size, not only its direction.
A, b = np.array([[2.0, 1, 0], [1, 2, 1], [0, 1, 2]]), np.array([1.0, 0, 1])
job = HHLJob(A, b, tolerance=1e-6)
solved = scheduler.run(job)
print(f"HHL on {solved.backend}: x = {solved.x.round(4)}; NumPy has {np.linalg.solve(A, b)}")
print(f"The circuit has {hhl_circuit(job).num_qubits} qubits, {solved.clock_qubits} in its clock")
