"""Linear maps from standardised features onto a kernel's, as matrices with a column for each.

The trained ones are fitted to a Gaussian kernel, with no circuit. At the scales that tuning
favours, the kernels of the feature maps fall off with distance much as that one does.
"""

import numpy as np
from scipy import linalg

from hybridsdk.arrays import Floats
from hybridsdk.encoding.likelihood import START, likelihood, standard_targets
from hybridsdk.kernels.classical import RbfKernel

_STEPS, _BATCH, _RATE = 30, 128, 0.1
_MOMENTUM, _MEMORY = 0.8, 0.99  # Adam's two rates of decay, shortened for so few steps
_PRIOR = 2.0  # the precision of a normal prior on the logarithm of each bandwidth
_RIDGE, _GAMMA = 0.3, 0.64  # of the pilot model, where the features' variances add up to 1
_SLOPE_ROWS = 256


def principal_axes(standard: Floats, count: int) -> Floats:
    """The leading axes, sized so that the components have a variance of 1 on average."""
    _, singular, axes = np.linalg.svd(standard, full_matrices=False)
    size = np.sqrt(np.mean(singular[:count] ** 2) / len(standard))
    return _signed(axes[:count].T) / (size or 1.0)


def trained_bandwidths(standard: Floats, targets: Floats, count: int, seed: int) -> Floats:
    """A weight for each feature, which keeps the `count` that matter most, in their order.

    Adam climbs the marginal likelihood of a Gaussian process on small batches of rows.
    """
    rng, (rows, features) = np.random.default_rng(seed), standard.shape
    targets, size = standard_targets(targets), min(_BATCH, rows)
    prior = _PRIOR * size / rows / targets.shape[1]
    # The logarithms of each feature's weight, of one that they share, and of amplitude and noise.
    logs = np.concatenate([np.zeros(features), [-np.log(2 * features) / 2], START])
    mean = square = np.zeros_like(logs)
    for step in range(1, _STEPS + 1):
        batch = rng.choice(rows, size, replace=False)
        weighted = standard[batch] * np.exp(logs[:-3] + logs[-3])
        matrix = RbfKernel(1.0).between(weighted)
        _, pulls, by_logs = likelihood(matrix, targets[batch], logs[-2:])
        pulls *= matrix
        by_weights = 4 * (weighted * (pulls @ weighted - pulls.sum(1)[:, None] * weighted)).sum(0)
        gradient = np.concatenate([by_weights - prior * logs[:-3], [by_weights.sum()], by_logs])

        mean = _MOMENTUM * mean + (1 - _MOMENTUM) * gradient
        square = _MEMORY * square + (1 - _MEMORY) * gradient**2
        direction = mean / (1 - _MOMENTUM**step) / (np.sqrt(square / (1 - _MEMORY**step)) + 1e-8)
        logs += _RATE * min(1, 2 * (1 - (step - 1) / _STEPS)) * direction

    weights = np.exp(logs[:-3])
    kept = np.sort(np.argsort(-weights * standard.std(axis=0), kind="stable")[:count])
    components = np.zeros((features, len(kept)))
    components[kept, np.arange(len(kept))] = weights[kept]
    return _sized(components, standard)


def trained_projection(standard: Floats, targets: Floats, count: int) -> Floats:
    """The `count` directions in which the labels change fastest, each weighted by that slope.

    They are the leading eigenvectors of the average outer product of a pilot model's gradients
    (Trivedi, Wang, Kpotufe and Shakhnarovich, 2014). The pilot is a kernel ridge regression.
    """
    rows = standard / (np.sqrt(standard.var(axis=0).sum()) or 1.0)
    # With more features than rows, the gradients lie in the rows' span, which is smaller.
    span = np.linalg.qr(rows.T)[0] if rows.shape[1] > len(rows) else np.eye(rows.shape[1])
    rows = rows @ span
    matrix = RbfKernel(_GAMMA).between(rows)
    factor = linalg.cho_factor(matrix + _RIDGE * np.eye(len(rows)), check_finite=False)
    coefficients = linalg.cho_solve(factor, standard_targets(targets), check_finite=False)

    some = slice(None, None, -(-len(rows) // _SLOPE_ROWS))
    near, products = np.ascontiguousarray(matrix[some]), np.zeros((rows.shape[1],) * 2)
    for column in coefficients.T:
        slopes = near @ (column[:, None] * rows) - (near @ column)[:, None] * rows[some]
        products += slopes.T @ slopes
    values, vectors = np.linalg.eigh(products)
    leading = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :count]
    return _sized(_signed(span @ leading), standard)


def _sized(components: Floats, standard: Floats) -> Floats:
    """Scaled so that the column that matters most has a variance of 1."""
    sized: Floats = components / ((standard @ components).std(axis=0).max() or 1.0)
    return sized


def _signed(axes: Floats) -> Floats:
    """An axis's sign is arbitrary, and LAPACK's choice may differ between machines."""
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=0, keepdims=True), axis=0)
    return np.ascontiguousarray(axes * np.sign(largest))
