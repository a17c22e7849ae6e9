from sklearn.utils.estimator_checks import parametrize_with_checks

from hybridsdk import HybridGPR, HybridOneClassSVM, HybridSVC, HybridSVR, QuantumFeatures, Tuning

# A short search, to keep some three hundred checks quick.
TUNING = Tuning(scales=[0.2], Cs=[10], max_iter=2)

ESTIMATORS = [
    *(
        estimator(method=method, tune=TUNING, cv=2)
        for estimator in (HybridSVC, HybridSVR)
        for method in ("anneal", "classical", "hhl")
    ),
    *(HybridOneClassSVM(method=method, tune=TUNING, cv=2) for method in ("anneal", "classical")),
    HybridGPR(tune=TUNING, cv=2),
    QuantumFeatures(tune=TUNING, cv=2),
    HybridSVC("precomputed", "classical", tune=False),
]


def expected_failures(estimator):
    reason = "as in SVC and SVR, a weight scales C and does not count in the scaling of features"
    return {f"check_sample_weight_equivalence_on_{one}_data": reason for one in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
