"""What a gene that is off reads in this sample's table.

Genomic DNA gives every gene reads, in proportion to its length. A filter keeps a gene that should be off only
where it happens to be high. Either raises all such genes alike, while a cell type raises its own.
"""

import numpy as np

from timescore_core.composition.nonnegative import nonnegative_minimum
from timescore_core.composition.profiles import Profiles
from timescore_core.numerics.arrays import Floats, Indices, medians

NOTABLE = 0.01  # the share of stray reads from which they could move the fit
_LENGTH_CLASSES = 5


def stray_reads(sample: Floats, profiles: Profiles) -> Floats:
    """Each gene's amount of them, by the genes that no type has on. Those that were filtered out had few."""
    silent = profiles.silent_genes
    kept = silent[np.isfinite(sample[silent])]
    level, rate = _excess(sample, profiles.mean_amounts, kept, profiles) * len(kept) / max(len(silent), 1)
    return np.asarray(level + rate * profiles.yardstick.relative_lengths)


def background_of(genes: Indices, sample: Floats, fitted: Floats, profiles: Profiles) -> Floats:
    """What those genes read beyond the cells' own, given that the table has them, by the fit's lowest."""
    present = np.flatnonzero(np.isfinite(sample))
    count = int(profiles.settings.silent_share * len(present))
    level, rate = _excess(sample, fitted, present[np.argpartition(fitted[present], count)[:count]], profiles)
    return np.asarray(level + rate * profiles.yardstick.relative_lengths[genes])


def _excess(sample: Floats, expected: Floats, genes: Indices, profiles: Profiles) -> Floats:
    """A level and a rate for each base, through the medians of those genes by their length."""
    lengths, size = profiles.yardstick.relative_lengths, len(genes) // _LENGTH_CLASSES
    if size < 2:
        return np.zeros(2)
    by_length, ranks = profiles.yardstick.by_length
    classes = by_length[np.sort(ranks[genes])[-size * _LENGTH_CLASSES :]].reshape(-1, size)
    design = np.column_stack([np.ones(_LENGTH_CLASSES), lengths[classes[:, size // 2]]])
    curvature, middles = (
        design.T @ design + 1e-6 * np.eye(2),
        medians(sample[classes] - expected[classes])[:, 0],
    )
    return nonnegative_minimum(curvature, design.T @ middles, np.ones(2, bool))
