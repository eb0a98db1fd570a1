"""The rank-sum test's inner loop, in vector instructions, which numba's optimiser does not find by itself.

It is two to four times as fast as the plain loop. The vectors are LLVM's own, which it fits to any CPU.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from timescore_core.physiospace.statistics.gene_sets import DOWN, UP, Sets

LANES = 64
STRETCH = 336  # the most genes in one tally: their 168 x 168 pairs fit 16 bits
_IN_BYTES = 28  # likewise, 14 x 14 pairs fit a byte
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(ir.IntType(16), LANES)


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

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, order, target = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        rows = builder.bitcast(source.data, _BYTES.as_pointer())
        up, down, pairs = sums = [cgutils.alloca_once_value(builder, _SHORTS(0)) for _ in range(3)]
        step = cgutils.intp_t(_IN_BYTES)
        with cgutils.for_range_slice(builder, cgutils.intp_t(0), order.nitems, step) as (start, _):
            left = builder.sub(order.nitems, start)
            length = builder.select(builder.icmp_signed("<", left, step), left, step)
            new_up, new_down, new_pairs = _count(builder, rows, builder.gep(order.data, [start]), length)
            _add(builder, pairs, builder.add(new_pairs, builder.mul(new_up, builder.load(down))))
            _add(builder, up, new_up)
            _add(builder, down, new_down)
        results = builder.bitcast(target.data, _SHORTS.as_pointer())
        for row, total in enumerate(sums):
            builder.store(builder.load(total), builder.gep(results, [cgutils.intp_t(row)]), align=1)

    return types.void(lanes, genes, counts), generate


def _count(builder: Any, rows: Any, genes: Any, length: Any) -> list[Any]:
    """The loop of `tally` over a few genes, in bytes, of which a vector holds twice as many."""
    up, down, pairs = sums = [cgutils.alloca_once_value(builder, _BYTES(0)) for _ in range(3)]
    with cgutils.for_range(builder, length) as loop:
        gene = builder.zext(builder.load(builder.gep(genes, [loop.index])), cgutils.intp_t)
        sides = builder.load(builder.gep(rows, [gene]), align=1)
        is_up, is_down = (builder.icmp_signed("==", sides, _BYTES(side)) for side in (UP, DOWN))
        _add(builder, pairs, builder.select(is_up, builder.load(down), _BYTES(0)))
        _add(builder, up, builder.zext(is_up, _BYTES))
        _add(builder, down, builder.zext(is_down, _BYTES))
    return [builder.zext(builder.load(total), _SHORTS) for total in sums]


def _add(builder: Any, total: Any, amount: Any) -> None:
    builder.store(builder.add(builder.load(total), amount), total)
