"""Before paying for hardware: price a fit, then rehearse it offline with a device's noise.

It needs the `ibm` and `dwave` extras, but no account, and spends nothing.
"""

from sklearn.model_selection import train_test_split

from hybridsdk import HybridSVC, Scheduler, datasets

X, y = datasets.breast_cancer()
X, X_test, y, y_test = train_test_split(
    X[:, :2], y, train_size=60, test_size=20, stratify=y, random_state=0
)

exact = HybridSVC(random_state=0).fit(X, y)
print(f"Exact simulation: accuracy {exact.score(X_test, y_test):.0%}")

# For the real thing: Scheduler(gate="ibm", anneal="leap", max_qpu_seconds=200)
rehearsal = Scheduler(gate="ibm:fake_manila", anneal="leap:mock")
model = HybridSVC(scheduler=rehearsal, random_state=0)

plan = model.plan(X, y, predict=X_test)
print(f"Plan: at most {plan.qpu_seconds:.1f} QPU seconds")
for stage in plan.stages:
    print(f"  {stage.task} on {stage.backend}: {stage.executions:,} executions")

model.fit(X, y)
print(f"Rehearsal: accuracy {model.score(X_test, y_test):.0%}")
print(f"On the devices, the fit would have taken about {model.usage_.qpu_seconds:.1f} QPU seconds")
