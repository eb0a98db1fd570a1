"""From the arms' dosage to gains and losses, with the share of cells that would explain each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from timescore_core.errors import TimescoreError
from timescore_core.health.dosage import COMMON, SURE, SURE_IF_COMMON
from timescore_core.numerics.arrays import Floats

EROSION = 0.06  # SD of X's log dosage between normal lines, whose silent X wakes in part
_NINE_IN_TEN = 1.28  # SDs
_TOGETHER = 0.85  # `_pooled` shrinks an error no further
_CHANGE = re.compile(r"([+-])(?:chr)?([1-9]|1\d|2[0-2]|x)([pq]?)")


class Change(NamedTuple):
    name: str  # such as +12 or -18q
    share: float  # of the cells, if each has one copy more or less
    arms: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Genome:
    """Of one culture's arms that have enough genes."""

    arms: tuple[str, ...]
    logs: Floats
    errors: Floats
    least: float  # the share of cells from which a change counts
    unread: tuple[str, ...]  # the arms of which the table has too few genes

    @classmethod
    def of(cls, arms: Sequence[str], logs: Floats, errors: Floats, least: float, with_x: bool = True) -> Self:
        """X counts as one arm. Cells express one X, whatever their sex, so only a second active one shows."""
        has, is_x = np.isfinite(logs), np.array([arm[0] == "X" for arm in arms])
        names = [arm for arm, kept in zip(arms, has & ~is_x, strict=True) if kept]
        own, doubt = logs[has & ~is_x], errors[has & ~is_x]
        if with_x and (has & is_x).any():
            log, error = _pooled(logs[has & is_x], errors[has & is_x])
            names, own, doubt = [*names, "X"], np.append(own, log), np.append(doubt, np.hypot(error, EROSION))
        wanted = dict.fromkeys("X" if arm[0] == "X" else arm for arm in arms if with_x or arm[0] != "X")
        return cls(tuple(names), own, doubt, least, tuple(arm for arm in wanted if arm not in names))

    @cached_property
    def active(self) -> Floats:
        """Each arm's copies that a normal cell expresses."""
        return np.array([1.0 if arm == "X" else 2.0 for arm in self.arms])

    @cached_property
    def extra_copies(self) -> Floats:
        """In the mean cell."""
        return np.asarray(self.active * np.expm1(self.logs))

    @cached_property
    def detection_limits(self) -> Floats:
        """The share of cells in which a gain is found nine times in ten. Over 1, not even all would do."""
        sure = np.array([SURE_IF_COMMON if arm in COMMON else SURE for arm in self.arms])
        cut = np.maximum(sure * self.errors, np.log1p(self.least / self.active))
        return np.asarray(self.active * np.expm1(cut + _NINE_IN_TEN * self.errors))

    @cached_property
    def changes(self) -> list[Change]:
        """A whole chromosome, if each arm is nearer their common dosage than none. Otherwise its arms."""
        found, chromosomes = list[Change](), [arm.rstrip("pq") for arm in self.arms]
        suspects = np.flatnonzero(np.abs(self.logs) > _TOGETHER * SURE_IF_COMMON * self.errors)
        for chromosome in dict.fromkeys(chromosomes[place] for place in suspects):
            places = [place for place, one in enumerate(chromosomes) if one == chromosome]
            logs = self.logs[places]
            is_whole = len(places) > 1 or chromosome in ("13", "14", "15", "21", "22")  # no genes on p
            is_even = (logs * logs.mean() > 0).all() and np.abs(logs).min() > np.abs(logs).max() / 2
            whole = self._change(chromosome, places) if is_whole and is_even else None
            found += [whole] if whole else filter(None, (self._change(self.arms[n], [n]) for n in places))
        return found

    def _change(self, name: str, places: list[int]) -> Change | None:
        log, error = _pooled(self.logs[places], self.errors[places])
        arms, share = tuple(self.arms[n] for n in places), abs(self.active[places[0]] * np.expm1(log))
        sure = SURE_IF_COMMON if log > 0 and set(arms) <= set(COMMON) else SURE
        if abs(log) <= sure * error or min(share, 1) <= self.least or (name == "X" and log < 0):
            return None
        return Change(f"{'+' if log > 0 else '-'}{name}", min(float(share), 1), arms)


def change_named(typed: str) -> str:
    """`+21` from `+chr21`, `trisomy 21`, or `21`, which a settings file makes of an unquoted +21."""
    text = re.sub("^(trisomy|t)", "+", typed.casefold().replace(" ", ""))
    text = re.sub("^(monosomy|\N{MINUS SIGN}|\N{EN DASH})", "-", text)
    if not (found := _CHANGE.fullmatch(text if text.startswith(("+", "-")) else f"+{text}")):
        raise TimescoreError(
            f"'{typed}' is no gain or loss of a chromosome. Write it like +21, +20q or -18q."
        )
    return found[1] + ("X" if found[2] == "x" else found[2] + found[3])  # X is read as one arm


def is_among(change: Change, names: Sequence[str]) -> bool:
    """A chromosome stands for its arms too."""
    sign = change.name[0]
    return all(sign + arm in names or sign + arm.rstrip("pq") in names for arm in change.arms)


def _pooled(logs: Floats, errors: Floats) -> tuple[float, float]:
    """The errors of a chromosome's two arms are taken to have a correlation of a half."""
    weights = errors**-2 / (errors**-2).sum()
    parts = weights * errors
    return float(logs @ weights), float(np.sqrt((parts @ parts + parts.sum() ** 2) / 2))
