"""The genes that are each cell type's own, and how far a sample has switched them on.

A bland profile, such as that of a progenitor, can dilute any other to a closer fit. Its type's own genes tell
whether it is really there. They also stay on through stages and protocols that the profiles lack.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from timescore_core.numerics.arrays import Floats, Indices, Mask

GENES_A_TYPE = 100


@dataclass(frozen=True, eq=False)
class OwnGenes:
    """Each array is types x genes. Levels are logs."""

    own_genes: Indices
    elsewhere: Floats  # in the second highest of the other types, since one sister type may share the gene
    rises: Floats  # from there to the level in the type itself

    @classmethod
    def of(
        cls, logs: NDArray[np.float32], types: NDArray[np.str_], labs: NDArray[np.str_], usable: Mask
    ) -> Self:
        """From profiles x genes. A type's level is that of its highest stage, averaged over its labs."""

        def level(is_type: Mask) -> Floats:
            highest = [logs[is_type & (labs == lab)].max(axis=0) for lab in np.unique(labs[is_type])]
            return np.asarray(np.mean(highest, axis=0))

        levels = np.array([level(types == name) for name in np.unique(types)])
        second, third = np.sort(levels, axis=0)[np.maximum(len(levels) - np.array([2, 3]), 0)]
        elsewhere = np.where(levels >= second, third, second)
        rises = np.where(usable, levels - elsewhere, 0).clip(0)
        genes = np.argsort(-rises, axis=1, kind="stable")[:, :GENES_A_TYPE]
        return cls(genes, *(np.take_along_axis(each, genes, 1) for each in (elsewhere, rises)))

    def switched_on(self, sample: Floats, floor: float, above: Floats | None = None) -> Floats:
        """For each type, from 0 to 1. It is a half where none of them was measured.

        They are read from their level in other types, or else from the amounts `above`.
        """
        start, rises = self.elsewhere, self.rises
        if above is not None:
            start = np.log(above + floor, dtype=np.float32)
            rises = np.maximum(self.elsewhere - start + rises, 0)
        risen = np.log(sample[self.own_genes] + floor, dtype=np.float32) - start
        shown = np.fmax(np.minimum(risen, rises), 0).sum(axis=1, dtype=np.float64)
        return np.asarray((shown + 1) / (np.vecdot(rises, np.isfinite(risen)) + 2))
