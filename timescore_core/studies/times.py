"""Times as people type them (`D7`, `day 7`, `7d`, `48h`, `7,5`), as numbers in one unit."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.numerics.arrays import Floats
from timescore_core.options import TimeOptions, TimeUnit
from timescore_core.studies.study import Study, plain_spelling

_USUAL_NAMES = (
    *("day_numeric", "day", "time", "days", "timepoint", "time_point", "hours", "hour", "hrs", "hpi", "dpi"),
    *("differentiation_day", "day_of_differentiation", "days_of_differentiation"),
)

_HOURS_IN: dict[str, float] = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "hpi", "hpf"), 1.0),
    **dict.fromkeys(("d", "day", "days", "dpi", "dpc", "div"), 24.0),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 168.0),
}
_TIME = re.compile(r"(?:([a-z]+)(?:\s+-\s|[\s_.:])*)?([+-]?\d*[.,]?\d+(?:e[+-]?\d+)?)[\s_-]*([a-z]+)?\.?")
_NAME_WITH_UNIT = re.compile(rf"(time|time_?point|day)[_.(\[]+(in_)?({'|'.join(_HOURS_IN)})[.)\]]?")
# `D1` may be a donor or a well, `24h` a treatment's length, and the last digit of `day7.1` a replicate.
_DAY_IN_NAME = re.compile(r"(?:(?<![A-Za-z])(?i:day)|(?<=[a-z])Day)[ _.-]?(\d{1,3}(?:\.5(?!\d))?)(?!\d)")
_OTHER_UNITS = {"sec", "secs", "seconds", "month", "months", "yr", "yrs", "year", "years"}
_NO_TIME = ("", "na", "n/a", "nan", "null", "none", "-", "?", "unknown")


@dataclass(frozen=True, eq=False)
class Times:
    column: str
    values: Floats  # one a sample; NaN where none was recorded
    unit: TimeUnit
    assumed: bool = False  # they are bare numbers, and nothing states their unit

    def in_unit(self, unit: TimeUnit) -> Floats:
        return self.values * _HOURS_IN[self.unit] / _HOURS_IN[unit]


def read_times(
    study: Study, column: str | None = None, unit: TimeUnit | None = None, default_unit: TimeUnit = "days"
) -> Times | None:
    """The samples' times, or None when no column is named and none has a usual name.

    A bare number is in `unit`; failing that in the unit that the column's name or a `time_unit` column
    gives; failing that in `default_unit`, unless other values are typed in another unit.
    """
    name = study.column(column).name if column else _time_column(study)
    if name is None:
        return None
    texts = _without_hyphens(study.samples[name].to_list())
    parsed = [_parse(text, sample, name) for text, sample in zip(texts, study.sample_ids, strict=True)]
    typed = {hours for _, hours in parsed if hours}
    stated = _HOURS_IN[unit] if unit else _stated_hours(study, name)
    bare = [
        text for text, (number, hours) in zip(texts, parsed, strict=True) if not hours and abs(number) > 0
    ]
    if not stated and bare and typed - {_HOURS_IN[default_unit]}:
        raise TimescoreError(
            f"In column '{name}', some times have a unit, but {listing(dict.fromkeys(bare))} have none. "
            "Type the unit after each, or give --time-unit."
        )
    if not stated and (coded := [text for text in bare if text and text.strip()[0] in "tT"]):
        raise TimescoreError(
            f"In column '{name}', {listing(dict.fromkeys(coded), 4)} could be hours, days or an order. "
            "Type each time with its unit, or give --time-unit."
        )
    bare_hours = stated or max(typed, default=_HOURS_IN[default_unit])
    result: TimeUnit = "days" if bare_hours >= 24 else "hours"
    values = [number * ((hours or bare_hours) / _HOURS_IN[result]) for number, hours in parsed]
    return Times(
        name,
        np.array([round(value, 10) for value in values]),
        result,
        not stated and not typed and bool(bare),
    )


def is_time_column(column: str, named: str | None = None) -> bool:
    """Is it the column `named` as the time, or has it a usual name, bare or with a unit as in `Time (h)`?"""
    name = plain_spelling(column)
    return name in (*_USUAL_NAMES, named and plain_spelling(named)) or bool(_NAME_WITH_UNIT.fullmatch(name))


def recorded_times(study: Study, options: TimeOptions, unit: TimeUnit = "days") -> tuple[Study, Times | None]:
    """Each sample's time: its cell's, where a stage such as `iPSC` stands for none; or else its name's."""
    sheet, times = _recorded(_with_other_times(study, options.time), options, unit)
    own = slice(study.samples.height)
    study = replace(study, samples=sheet.samples[own]).noting(*sheet.notes)
    return study, times and replace(times, values=times.values[own])


def _with_other_times(study: Study, column: str | None) -> Study:
    """Its sheet, then a row for each other time of its cohort: how one cell reads depends on the rest."""
    own, cohort = study.samples, study.cohort
    if cohort is not None and cohort.columns == own.columns:
        telling = [c for c in own.columns if is_time_column(c, column) or "unit" in c.casefold()]
        others = cohort.join(own, "sample_id", "anti", maintain_order="left")
        own = pl.concat([own, others.unique(telling, keep="first", maintain_order=True)]) if telling else own
    return Study.of_sheet(own, study.units)


def _recorded(study: Study, options: TimeOptions, unit: TimeUnit) -> tuple[Study, Times | None]:
    if name := column_of_stages(study, options.time):
        texts = study.samples[name]
        stages = texts.filter(_is_stage(texts)).unique(maintain_order=True)
        study = replace(study, samples=study.samples.with_columns(texts.set(_is_stage(texts), None)))
        study = study.noting(
            f"In column '{name}', these are not times, and count as none: {listing(stages)}."
        )
    found = (_DAY_IN_NAME.findall(name) for name in study.sample_ids)
    days = np.array([float(days[0]) if len(days) == 1 else np.nan for days in found])
    named = Times("sample_id", days, "days")
    if times := read_times(study, options.time, options.time_unit, unit):
        return study, replace(
            times, values=np.where(np.isnan(times.values), named.in_unit(times.unit), times.values)
        )
    return study, None if np.isnan(days).all() else named


def column_of_stages(study: Study, column: str | None) -> str | None:
    """The time column, if some of its cells name a stage."""
    name = study.column(column).name if column else _time_column(study)
    return name if name and _is_stage(study.samples[name]).any() else None


def _is_stage(texts: pl.Series) -> pl.Series:
    is_blank = texts.str.strip_chars().str.to_lowercase().is_in(_NO_TIME)
    return (~texts.str.contains(r"\d") & ~is_blank).fill_null(False)


def _time_column(study: Study) -> str | None:
    return study.find_column(*_USUAL_NAMES) or next(filter(is_time_column, study.samples.columns), None)


def _without_hyphens(texts: list[str | None]) -> list[str | None]:
    """Where every time is typed like `day-7`, or one is `day-0`, the hyphen joins; else `D-1` is negative."""
    numbered = {text for text in texts if text and re.search(r"\d", text)}
    joined = {text for text in numbered if re.match(r"\s*[A-Za-z]+-\d", text)}
    if joined != numbered and not any(re.search(r"-0+\s*$", text) for text in joined):
        return texts
    return [re.sub(r"-(?=\d)", " ", text, count=1) if text and text in joined else text for text in texts]


def _stated_hours(study: Study, column: str) -> float | None:
    """Hours in the unit that the column's name states, or else the one that a `time_unit` column does."""
    texts = [column]
    if unit_column := study.find_column(
        "time_unit", "time_units", "timeunit", f"{column}_unit", "unit", "units"
    ):
        texts.append(
            " ".join(cell for cell in study.samples[unit_column].drop_nulls().unique() if "/" not in cell)
        )  # not mg/day
    for text in texts:
        words = set(re.findall(r"[a-z]+", text.casefold()))
        if other := words & _OTHER_UNITS:
            raise TimescoreError(f"The times in '{column}' are in {min(other)}. Give them in days or hours.")
        found = {_HOURS_IN[word] for word in words if word in _HOURS_IN}
        if len(found) > 1:
            raise TimescoreError(
                f"The times in '{column}' have several units ({text}). Type each, as in 48h."
            )
        if found:
            return found.pop()
    return None


def _parse(text: str | None, sample: str, column: str) -> tuple[float, float | None]:
    """The number, and the hours in its unit if it has one."""
    plain = (text or "").strip().casefold().replace("\N{MINUS SIGN}", "-")
    if plain in _NO_TIME:
        return np.nan, None
    match = _TIME.fullmatch(plain)
    words = [word for word in (match[1], match[3]) if word and word != "t"] if match else []
    if not match or len(words) > 1 or not set(words) <= set(_HOURS_IN):
        raise TimescoreError(
            f"Sample '{sample}' has '{text}' in column '{column}', which is not a time. "
            "Write a number such as 7, D7 or 48h, or leave it empty."
        )
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[2]):
        raise TimescoreError(
            f"Sample '{sample}' has '{text}' in column '{column}', which may be a fraction or a number in "
            "the thousands. Write it with a decimal point, or without the comma."
        )
    return float(match[2].replace(",", ".")), _HOURS_IN[words[0]] if words else None
