"""`pass`, `review` or `fail`, with the reasons in a biologist's words."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

from timescore_core.checking.options import Criteria
from timescore_core.composition.profiles import UNKNOWN, Profiles

Verdict: TypeAlias = Literal["fail", "review", "pass"]
VERDICTS: tuple[Verdict, ...] = ("fail", "review", "pass")  # the worst first
Findings: TypeAlias = Iterator[tuple[Verdict, str]]
Culture: TypeAlias = Mapping[str, Any]  # its row of the table of `check`, and its `shares` by type


def judge(culture: Culture, profiles: Profiles, criteria: Criteria) -> tuple[Verdict, str | None]:
    """A culture that cannot be judged never passes."""
    if culture["problem"]:
        return "review", f"the library is too poor to tell: {culture['problem']}"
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
        share = culture["shares"][expected]
        rest = f" ({percent(culture['purity'])} against {percent(share)})" if round(share, 2) else ""
        yield "fail", f"{identity}, not {expected}{rest}"
    elif expected and identity != expected and day is None:
        verdict: Verdict = "fail" if identity == profiles.pluripotent else "review"
        yield verdict, f"still {identity}, not {expected}, and no day is recorded"
    elif expected and identity != expected and day is not None and day >= criteria.differentiated_by:
        yield "fail", f"still {identity} on day {day:g}, not {expected}"


def _stem_cells(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if _is_stock(culture, profiles):
        return
    share, limit = culture["pluripotent"], f"the limit is {percent(criteria.max_pluripotent)}"
    is_sure = share is not None and culture["pluripotent_lower"] > criteria.max_pluripotent
    if _is_early(culture, profiles, criteria):
        if is_sure and not _is_starting(culture["identity"], profiles):
            by = f"from day {criteria.differentiated_by:g}"
            yield "review", f"{percent(share)} undifferentiated cells in a young culture; {limit} {by}"
    elif share is None:
        yield "review", "leftover stem cells cannot be measured, for lack of their genes"
    elif is_sure:
        yield "fail", f"{percent(share)} undifferentiated cells; {limit}"
    elif share > criteria.max_pluripotent:
        span = f"{percent(culture['pluripotent_lower'])} to {percent(culture['pluripotent_upper'])}"
        yield "review", f"perhaps {percent(share)} undifferentiated cells ({span}); {limit}"
    elif culture["detection_limit"] > criteria.max_detection_limit:
        yield "review", f"under {percent(culture['detection_limit'])} undifferentiated cells would go unseen"


def _is_early(culture: Culture, profiles: Profiles, criteria: Criteria) -> bool:
    """By the recorded day. With none, by whether it is of a passing type, or is surely dated that early."""
    if (day := _days(culture, "observed_time")) is not None:
        return day < criteria.differentiated_by
    latest = _days(culture, "upper")
    return culture["identity"] in profiles.transient or (
        latest is not None and latest < criteria.differentiated_by
    )


def _is_starting(identity: str, profiles: Profiles) -> bool:
    """Stem cells, the passing type that they turn into first, or a type of which that is not known."""
    return identity == UNKNOWN or (identity in profiles.transient and len(profiles.way_to(identity)) <= 2)


def _stages(culture: Culture, profiles: Profiles, criteria: Criteria) -> list[str]:
    """The identity; and, for a young culture between two stages, the one that it is leaving or reaching."""
    identity, expected, day = culture["identity"], culture["expected"], culture["observed_time"]
    has_not_started = _is_stock(culture, profiles) or (not day and identity == profiles.pluripotent)
    if has_not_started or not _is_early(culture, profiles, criteria):
        return [identity]
    is_on_the_way = expected and identity in profiles.way_to(expected)[1:]
    aims = profiles.way_to(expected) if is_on_the_way else profiles.types
    neighbours = [
        *profiles.way_to(identity)[1:2],
        *(aim for aim in aims if identity in profiles.way_to(aim)[1:2]),
    ]
    return [identity, *sorted(neighbours, key=culture["shares"].get)[-1:]]


def _purity(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if any(
        verdict == "fail" or culture["identity"] == UNKNOWN
        for verdict, _ in _identity(culture, profiles, criteria)
    ):
        return  # the purity of the wrong type is of no interest
    shares, stages = culture["shares"], _stages(culture, profiles, criteria)
    wanted = {*stages, *profiles.way_to(culture["identity"])}
    share, name = max(
        ((share, name) for name, share in shares.items() if name not in wanted), default=(0, "")
    )
    if share and share >= criteria.max_off_target:
        found, limit = percent(share), percent(criteria.max_off_target)
        yield (
            "review",
            f"{found} {name} cells"
            + (", which reaches the limit" if found == limit else f"; the limit is {limit}"),
        )
    if (purity := sum(shares[name] for name in stages)) < criteria.min_purity:
        least, named = percent(criteria.min_purity), " and ".join(n for n in stages if round(shares[n], 2))
        found = f"just under {least}" if percent(purity) == least else f"only {percent(purity)}"
        yield "review", f"{found} {named}; at least {least} is wanted"


def _date(culture: Culture, profiles: Profiles, criteria: Criteria) -> Findings:
    if culture["status"] == "low_quality":
        yield "review", f"the library is too poor to date: {culture['date_reason']}"
    elif culture["status"] == "mixed" and not culture["is_foreign"]:
        yield "review", f"mixed: {culture['date_reason']}"
    elif criteria.check_day and culture["is_on_time"] is False and not _is_stock(culture, profiles):
        unit, recorded, found = culture["time_unit"][:-1], culture["observed_time"], culture["predicted_time"]
        lower, upper = culture["lower"], culture["upper"]
        span = (
            f"up to {upper:.1f}"
            if lower is None
            else f"{lower:.1f} or later"
            if upper is None
            else f"{lower:.1f} to {upper:.1f}"
        )
        way = "behind" if found < recorded else "ahead"
        yield "review", f"{way}: like {unit} {found:.1f} ({span}), but recorded as {unit} {recorded:g}"
