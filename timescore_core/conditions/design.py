"""Which cultures of a condition are set against which of the baseline, and what counts as a replicate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.numerics.arrays import Floats, Indices
from timescore_core.studies.study import Study

SAME_STAGE = 0.1  # of the day: cultures that are harvested this close together are of one stage
_BATCH_NAMES = ("batch", "diff_batch", "differentiation", "experiment", "run")


class NotComparable(TimescoreError):
    """Of one condition. The message completes 'X was not compared with Y: '."""


@dataclass(frozen=True, eq=False)
class Side:
    name: str
    cultures: pl.DataFrame  # `index` in the study, `sample_id`, `day` and `replicate`

    @property
    def replicates(self) -> list[Indices]:
        """In order of name, so that those of paired sides match."""
        groups = self.cultures.group_by("replicate").agg("index").sort("replicate")
        return [np.array(members) for members in groups["index"].to_list()]

    @property
    def days(self) -> str | None:
        days = self.cultures["day"].drop_nulls().unique().sort()
        if days.is_empty():
            return None
        return f"day {days[0]:.3g}" if len(days) == 1 else f"days {days[0]:.3g} to {days[-1]:.3g}"

    def means(self, values: Floats) -> Floats:
        """Measures x cultures become measures x replicates. A replicate with no value is NaN."""
        with np.errstate(invalid="ignore"):
            parts = (values[:, cultures] for cultures in self.replicates)
            return np.column_stack([np.nansum(one, axis=1) / np.isfinite(one).sum(axis=1) for one in parts])


@dataclass(frozen=True, eq=False)
class Design:
    condition: Side
    baseline: Side
    column: str | None  # that names the replicates. With none, each culture is one
    is_paired: bool
    left_out: tuple[str, ...]  # replicates of a paired design that have one of the two conditions only

    @property
    def is_of_one_stage(self) -> bool:
        """False for the ends of protocols of different lengths, and if only one side has days."""
        ours, theirs = (side.cultures["day"].to_numpy().mean() for side in (self.condition, self.baseline))
        return bool(np.isclose(ours, theirs, rtol=SAME_STAGE, equal_nan=True))

    @property
    def cultures(self) -> Indices:
        return np.concatenate([side.cultures["index"].to_numpy() for side in (self.condition, self.baseline)])


def replicate_columns(sheet: Study, by: str, group: str | None) -> list[pl.Series]:
    """The one that is named; or else lines, then batches. The compared column never names replicates."""
    if group:
        return [sheet.column(group)]
    names = (*sheet.line_columns(), *filter(None, map(sheet.find_column, _BATCH_NAMES)))
    return [sheet.samples[name] for name in names if name != by]


def design_of(
    cultures: pl.DataFrame, condition: str, baseline: str, columns: list[pl.Series], finished_by: float
) -> Design:
    """`cultures` has each one's `index`, `sample_id`, `condition` and `day`."""
    sides = [cultures.filter(condition=name) for name in (condition, baseline)]
    ours, theirs = _of_one_stage(sides, finished_by)
    column = next(
        (c for c in columns if max(c[s["index"]].drop_nulls().n_unique() for s in (ours, theirs)) > 1), None
    )
    if column is None or column.name == "sample_id":
        ours, theirs = (side.with_columns(replicate="sample_id") for side in (ours, theirs))
        return Design(Side(condition, ours), Side(baseline, theirs), None, False, ())
    ours, theirs = (side.with_columns(replicate=column[side["index"]]) for side in (ours, theirs))
    if unnamed := pl.concat([ours, theirs]).filter(pl.col("replicate").is_null())["sample_id"].to_list():
        raise NotComparable(f"column '{column.name}' is empty for {listing(unnamed)}. Fill it in")
    first, second = set(ours["replicate"]), set(theirs["replicate"])
    both, alone = first & second, first ^ second
    is_paired = len(both) > max(len(alone), 1)
    if is_paired:
        ours, theirs = (side.filter(pl.col("replicate").is_in(both)) for side in (ours, theirs))
    left_out = tuple(sorted(alone)) if is_paired else ()
    return Design(Side(condition, ours), Side(baseline, theirs), column.name, is_paired, left_out)


def _of_one_stage(sides: list[pl.DataFrame], finished_by: float) -> list[pl.DataFrame]:
    """The latest stage that both have replicates of."""
    choices = [
        [side.filter(_near(day)) for side, day in zip(sides, days, strict=True)]
        for days in _stages([side["day"].to_numpy() for side in sides], finished_by)
    ]
    for choice in choices:
        if min(map(len, choice)) > 1:
            return choice
    if all(map(len, sides)) and not any(all(map(len, choice)) for choice in choices):
        first, second = (Side("", side).days or "no recorded day" for side in sides)
        raise NotComparable(f"its cultures are of {first}, and the baseline's of {second}")
    raise NotComparable("that takes two usable cultures of each, of about the same day")


def _stages(days: list[Floats], finished_by: float) -> Iterator[list[float]]:
    """A day for each side, the best choice first. NaN stands for the cultures that have none."""
    recorded = np.unique(np.concatenate(days))[::-1]
    yield from ([day, day] for day in recorded if day >= finished_by)
    lasts = [np.fmax.reduce(own, initial=np.nan) for own in days]
    yield [np.nan, np.nan]
    if not any(last < finished_by for last in lasts):
        yield lasts  # protocols of different lengths are compared by their products
    has_started = any(last > 0 for last in lasts)  # the cells of day 0 then tell nothing of a condition
    yield from ([day, day] for day in recorded if day < finished_by and (day > 0 or not has_started))


def _near(day: float) -> pl.Expr:
    return pl.col("day").is_null() if np.isnan(day) else (pl.col("day") - day).abs() <= SAME_STAGE * abs(day)
