"""Seeds derived from seeds, so that one number fixes a result however the work is divided."""

import hashlib
import secrets

import numpy as np

from hybridsdk.arrays import Floats, Seeds

# Rows closer than this share a seed: rounding in BLAS depends on the batch that a row is in.
_RESOLUTION = 2.0**-24
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def fresh_seed() -> int:
    """A seed from the operating system, which differs in forked workers too.

    Returns
    -------
    int
        A 63-bit seed.
    """
    return secrets.randbits(63)


def derive_seed(seed: int, *labels: int | str) -> int:
    """A 63-bit seed for one labelled part of the work, unrelated to every other part's.

    Parameters
    ----------
    seed : int
        The seed of the whole.
    *labels : int or str
        What tells this part from the others.

    Returns
    -------
    int
        The same seed in every process.

    Examples
    --------
    >>> from hybridsdk.plugin import derive_seed
    >>> derive_seed(0, "round", 1) == derive_seed(0, "round", 2)
    False
    """
    digest = hashlib.blake2b("/".join(map(str, (seed, *labels))).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def mix(seeds: Seeds, salt: Seeds | int) -> Seeds:
    """Fold `salt` into each seed with the SplitMix64 finaliser. Order matters.

    Parameters
    ----------
    seeds : ndarray of uint64
        The seeds.
    salt : ndarray of uint64 or int
        One value for all the seeds, or one for each.

    Returns
    -------
    ndarray of uint64
        New seeds, in the same shape.
    """
    mixed: Seeds = seeds * _GOLDEN + np.asarray(salt, dtype=np.uint64) + _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def row_seeds(seed: int, rows: Floats) -> Seeds:
    """A seed for each row that depends on its values, and not on its position."""
    seeds = np.full(len(rows), derive_seed(seed, "rows"), dtype=np.uint64)
    rounded = np.rint(rows / _RESOLUTION) + 0.0  # adding zero turns -0.0 into 0.0
    for column in rounded.view(np.uint64).T:
        seeds = mix(mix(seeds, column >> np.uint64(32)), column)
    return seeds
