"""`pass`, `review` or `fail`, with the reasons in a biologist's words."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

from timescore_core.checking.options import Criteria
from timescore_core.composition.profiles import UNKNOWN, Profiles

Verdict: TypeAlias = Literal["fail", "review", "pass"]
VERDICTS: tuple[Verdict, ...] = ("fail", "review", "pass")  # the worst first
Findings: TypeAlias = Iterator[tuple[Verdict, str]]
Culture: TypeAlias = Mapping[str, Any]  # its row of the table of `check`


def judge(culture: Culture, profiles: Profiles, criteria: Criteria) -> tuple[Verdict, str | None]:
    """A culture that cannot be judged never passes."""
    if culture["problem"]:
        return "review", f"too poor to tell: {culture['problem']}"
    tests = (_identity, _stem_cells, _purity, _date)
    found = [finding for test in tests for finding in test(culture, profiles, criteria)]
    found.sort(key=lambda finding: VERDICTS.index(finding[0]))
    return found[0][0] if found else "pass", "; ".join(reason for _, reason in found) or None


def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%") if share < 0.0995 else f"{share:.0%}"


def _days(culture: Culture, column: str) -> float | None:
    time: float | None = culture[column]
    return time / 24 if time is not None and culture["time_unit"] == "hours" else time


def _is_stock(culture: Culture, profiles: Profiles) -> bool:
    """It is meant to stay undifferentiated, however many days it has been kept."""
    return bool(culture["expected"]) and culture["expected"] == profiles.pluripotent


def _identity(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    identity, expected, day = culture["identity"], culture["expected"], _days(culture, "observed_time")
    if identity == UNKNOWN:
        yield "review", f"like none of the known cell types{f', {expected} included' if expected else ''}"
    elif expected and identity not in profiles.way_to(expected):
        yield "fail", f"{identity}, not {expected}"
    elif expected and identity != expected and day is None:
        verdict: Verdict = "fail" if identity == profiles.pluripotent else "review"
        yield verdict, f"still {identity}, not {expected}, and no day is recorded"
    elif expected and identity != expected and day is not None and day >= criteria.differentiated_by:
        yield "fail", f"still {identity} on day {day:g}, not {expected}"


def _stem_cells(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if not _should_have_none(culture, profiles, criteria):
        return
    share, limit = culture["pluripotent"], f"the limit is {percent(criteria.max_pluripotent)}"
    if share is None:
        yield "review", "leftover stem cells cannot be measured, for lack of their genes"
    elif culture["pluripotent_lower"] > criteria.max_pluripotent:
        yield "fail", f"{percent(share)} undifferentiated cells; {limit}"
    elif share > criteria.max_pluripotent:
        span = f"{percent(culture['pluripotent_lower'])} to {percent(culture['pluripotent_upper'])}"
        yield "review", f"perhaps {percent(share)} undifferentiated cells ({span}); {limit}"
    elif culture["detection_limit"] > criteria.max_detection_limit:
        yield "review", f"under {percent(culture['detection_limit'])} undifferentiated cells would go unseen"


def _should_have_none(culture: Culture, profiles: Profiles, criteria: Criteria) -> bool:
    """By the recorded day. With none, by whether it is of a final type, and may be that far along."""
    identity, day = culture["identity"], _days(culture, "observed_time")
    if _is_stock(culture, profiles):
        return False
    if day is not None:
        return day >= criteria.differentiated_by
    latest = _days(culture, "upper")
    return identity not in profiles.transient and (latest is None or latest >= criteria.differentiated_by)


def _purity(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if culture["identity"] == UNKNOWN:
        return
    is_off_target = culture["off_target"] and culture["off_target_fraction"] >= criteria.max_off_target
    if is_off_target:
        share, limit = percent(culture["off_target_fraction"]), percent(criteria.max_off_target)
        yield "review", f"{share} {culture['off_target']} cells; the limit is {limit}"
    if culture["purity"] < criteria.min_purity:
        least = percent(criteria.min_purity)
        yield "review", f"only {percent(culture['purity'])} {culture['identity']}; at least {least} is wanted"


def _date(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if culture["status"] == "low_quality":
        yield "review", f"too poor to date: {culture['date_reason']}"
    elif culture["status"] == "mixed" and not culture["is_foreign"]:
        yield "review", f"mixed: {culture['date_reason']}"
    elif criteria.check_day and culture["is_on_time"] is False and not _is_stock(culture, profiles):
        unit, recorded, found = culture["time_unit"][:-1], culture["observed_time"], culture["predicted_time"]
        lower, upper = culture["lower"], culture["upper"]
        span = (
            f"up to {upper:.3g}"
            if lower is None
            else f"{lower:.3g} or later"
            if upper is None
            else f"{lower:.3g} to {upper:.3g}"
        )
        way = "behind" if found < recorded else "ahead"
        yield "review", f"{way}: like {unit} {found:.3g} ({span}), but recorded as {unit} {recorded:g}"
