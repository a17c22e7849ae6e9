"""Feature maps from OpenQASM 3 files."""

from collections.abc import Collection
from pathlib import Path

from hybridsdk.datasets.cells import PathLike, read_text
from hybridsdk.jobs.feature_maps import CircuitMap

MAX_BYTES = 2**20


def read_feature_map(path: PathLike, trainable: Collection[str] | None = None) -> CircuitMap:
    """Read a feature map from an OpenQASM 3 file.

    The file's inputs take the features, in the order in which they are declared. It may define
    gates, modify them, loop, and use arithmetic, powers and the usual functions in its angles.
    Measurements at the end are left out.

    Parameters
    ----------
    path : str or path-like
        A file of up to 1 MiB, with up to 256 qubits.
    trainable : collection of str, optional
        The inputs that take trainable angles instead of features. By default, they are those
        whose names start with `theta` or `θ`, unless all do.

    Returns
    -------
    CircuitMap
        The map, whose features are `x[0]`, `x[1]` and so on.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from hybridsdk.datasets import read_feature_map
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "map.qasm")
    ...     _ = path.write_text('include "stdgates.inc"; input float a; qubit q; ry(sin(a)) q;')
    ...     read_feature_map(path).features
    1
    """
    from hybridsdk.datasets.qasm.reader import feature_map_of  # whose parser is slow to import

    source = Path(path).name
    text = read_text(path, limit=MAX_BYTES)[0]
    try:
        return feature_map_of(text, trainable)
    except (ValueError, RecursionError) as error:
        cause = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"{source} cannot be read as an OpenQASM 3 feature map: {cause}") from None
