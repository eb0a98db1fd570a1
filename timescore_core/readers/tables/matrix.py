"""What each format's reader gives: values under the file's own names, before any is checked or combined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from timescore_core.arrays import Floats
from timescore_core.study import Units

CHUNK_VALUES = 18_000_000  # 144 MB as float64


@dataclass(frozen=True, eq=False)
class Matrix:
    name: str  # for messages
    ids: list[str]  # one a row; they may repeat
    samples: pl.DataFrame  # `sample_id`, then what the file says of each sample
    load: Callable[[slice], Floats]  # rows x those samples; a large file is read only when asked
    units: Units | None = None  # where the format settles them
    notes: tuple[str, ...] = ()
    summed: bool = False  # whether the reader has applied `sum_by`

    @classmethod
    def of(
        cls, name: str, ids: Sequence[str], samples: Sequence[str] | pl.DataFrame, values: Floats
    ) -> "Matrix":
        table = samples if isinstance(samples, pl.DataFrame) else sample_table(samples)
        return cls(name, list(ids), table, lambda columns: values[:, columns])

    @property
    def sample_ids(self) -> list[str]:
        return self.samples["sample_id"].to_list()

    @property
    def values(self) -> Floats:
        return self.load(slice(None))

    @property
    def chunk_width(self) -> int:
        return max(1, CHUNK_VALUES // max(len(self.ids), 1))

    def chunks(self) -> Iterator[slice]:
        for start in range(0, self.samples.height, self.chunk_width):
            yield slice(start, min(start + self.chunk_width, self.samples.height))

    def spread(self) -> tuple[list[str], Floats]:
        """The names and values of at most a chunk of samples, taken evenly from the whole file."""
        step = -(-self.samples.height // min(self.chunk_width, 500))
        return self.sample_ids[::step], self.load(slice(None, None, step))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def sample_table(names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({"sample_id": list(names)}, schema={"sample_id": pl.String})
