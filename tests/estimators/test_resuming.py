import pytest
from sklearn.datasets import make_moons

from hybridsdk import Billing, HybridSVC, Scheduler
from hybridsdk_native.anneal import NativeAnnealer


class Paid(NativeAnnealer):
    billing = Billing(metered=True, seconds_per_submission=0.01)
    submissions = 0

    def sample(self, request):
        self.submissions += 1
        return super().sample(request)


def test_an_interrupt_during_calibration_loses_no_paid_work(monkeypatch):
    X, y = make_moons(40, noise=0.2, random_state=0)
    annealer = Paid()

    def fit():
        scheduler = Scheduler(anneal=annealer)
        return HybridSVC("rbf", tune=False, probability=True, scheduler=scheduler).fit(X, y)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("hybridsdk.estimators.classifier.calibrate", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fit()
    paid = annealer.submissions
    assert len(fit().usage_.replayed) == paid == annealer.submissions > 0
