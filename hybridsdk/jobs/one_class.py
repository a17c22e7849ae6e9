"""The one-class SVM's dual, posed so that any solver of the usual dual takes it."""

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram, Gram

_SHARE = 0.03  # The gap is measured relative to this share of the outputs' spread.
_LEAST_SPREAD = 0.05  # At the optimum of a narrow kernel, all the outputs may be equal.


class OneClassDual(SvmDual):
    """Minimise `a'Ka / 2` with `0 <= a <= weights` and `sum(a) = nu * sum(weights)`.

    That separates the rows from the origin (Schölkopf et al., 2001). So it is a classifier's dual
    with the origin as one more row, of the other class, whose penalty is the sum wanted. All the
    penalties are made so small that the origin lies within the margin, and so takes its whole
    penalty. The first coefficients, times `unit`, are then `a`.
    """

    unit: float
    least_spread: float

    def __init__(self, gram: Gram, weights: Floats, nu: float) -> None:
        bordered: Gram
        if isinstance(gram, DenseGram):
            bordered, diagonal = DenseGram(np.pad(gram.matrix, (0, 1))), gram.matrix.diagonal()
        else:
            bordered = FactoredGram(np.pad(gram.factor, [(0, 1), (0, 0)]))
            diagonal = np.vecdot(gram.factor, gram.factor)
        shares, largest = weights / weights.sum(), float(diagonal.max()) or 1.0
        # In the kernel's space: the squared length of the rows' mean, and their variance about it.
        mean = max(float(shares @ gram.times(shares)), 0.0)
        variance = max(float(shares @ diagonal) - mean, 1e-6 * largest)
        mean += variance / len(weights)
        total = 1 / np.sqrt(mean * largest)  # No output can then pass 1, and the margin is 2 wide.
        targets, penalties = np.append(np.ones(len(weights)), -1), np.append(shares / nu, 1) * total
        super().__init__(bordered, targets, penalties)
        least_spread = _LEAST_SPREAD * total * min(mean, variance)
        vars(self).update(unit=nu * weights.sum() / total, least_spread=least_spread)

    @property
    def start(self) -> Floats:
        """As in libsvm, the first rows take their whole penalty until they balance the origin."""
        own, total = self.penalties[:-1], self.penalties[-1]
        return np.append((total - (own.cumsum() - own)).clip(0, own), -total)

    def gap(self, x: Floats, outputs: Floats) -> float:
        """The duality gap, relative to how far the rows' outputs differ.

        Most of the objective is a constant, beside which any gap would look small.
        """
        if (dual := -self.objective(x, outputs)) <= 0:
            return np.inf
        size = _SHARE * self.penalties[-1] * (outputs[:-1].std() + self.least_spread)
        return float(super().gap(x, outputs) * dual / size)
