"""The rank-sum test's inner loop, in vector instructions, which numba's optimiser does not find by itself."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from timescore_core.physiospace.gene_sets import DOWN, UP, Sets

LANES = 64
STRETCH = 256  # the most genes in one tally: its 128 x 128 pairs still fit 16 bits


def empty_lanes(genes: int) -> Sets:
    """Genes x LANES of zeros, placed so that each gene's row is one cache line."""
    room = np.zeros((genes + 1) * LANES, dtype=np.int8)
    return room[-room.ctypes.data % LANES :][: genes * LANES].reshape(genes, LANES)


@intrinsic  # type: ignore[untyped-decorator]
def tally(_: Any, lanes: Any, genes: Any, counts: Any) -> Any:
    """In every lane of `lanes` (genes x LANES, int8) at once, fill `counts` (3 x LANES, int16) by:

    for gene in genes:
        if lanes[gene] == UP:
            up, pairs = up + 1, pairs + down
        if lanes[gene] == DOWN:
            down += 1
    counts[:] = up, down, pairs
    """
    if (lanes, genes, counts) != (types.int8[:, ::1], types.uint32[::1], types.int16[:, ::1]):
        return None
    narrow, wide = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(ir.IntType(16), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, order, target = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        rows = builder.bitcast(source.data, narrow.as_pointer())
        up, down, pairs = sums = [cgutils.alloca_once_value(builder, wide(0)) for _ in range(3)]
        with cgutils.for_range(builder, order.nitems) as loop:
            gene = builder.zext(builder.load(builder.gep(order.data, [loop.index])), cgutils.intp_t)
            sides = builder.load(builder.gep(rows, [gene]), align=1)
            is_up, is_down = (builder.icmp_signed("==", sides, narrow(side)) for side in (UP, DOWN))
            steps = (is_up, builder.load(down), pairs), (is_up, wide(1), up), (is_down, wide(1), down)
            for where, amount, total in steps:
                builder.store(builder.add(builder.load(total), builder.select(where, amount, wide(0))), total)
        results = builder.bitcast(target.data, wide.as_pointer())
        for row, total in enumerate(sums):
            builder.store(builder.load(total), builder.gep(results, [cgutils.intp_t(row)]), align=1)

    return types.void(lanes, genes, counts), generate
