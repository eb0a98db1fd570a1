"""Is it like the lab's good batches?"""

from collections.abc import Iterator
from dataclasses import dataclass

from timescore_core.checking.culture import Culture
from timescore_core.checking.findings import Finding, Measurement, Row, percent
from timescore_core.standard.likeness import Likeness

GENES_NAMED, TYPES_NAMED = 8, 3
FEW_GENES = 0.4  # of the standard's: a table that was merely filtered has more


@dataclass(frozen=True)
class Distance:
    standard: str | None = None
    distance: float | None = None
    departing_genes: str | None = None
    meaning: str | None = None
    standard_day: float | None = None


def measure(culture: Culture) -> Distance:
    named, like = culture.batch.models.like, culture.likeness
    if not (named and like):
        return Distance(named.name if named else None)
    genes, meaning = None, _cells(like)
    if not culture.is_like_its_standard:
        furthest = like.furthest(GENES_NAMED)
        signs = ("+" if z > 0 else "-" for z in like.departures[furthest])
        genes = ", ".join(
            f"{named.standard.names[gene]}{sign}" for gene, sign in zip(furthest, signs, strict=True)
        )
        meaning = meaning or named.terms.best(like.departures, like.beyond)
    day = None if like.like_day is None else round(like.like_day, 2)
    return Distance(named.name, round(like.distance, 3), genes or None, meaning, day)


def _cells(like: Likeness) -> str | None:
    found = dict(list(like.foreign.items())[:TYPES_NAMED])
    if like.stem_cells and like.stem_cells.share.lower:
        found["undifferentiated"] = like.stem_cells.share
    shares = ", ".join(f"{percent(share.fraction)} {name}" for name, share in found.items())
    return f"RNA above the standard's: {shares}" if found else None


def rule(culture: Culture, found: Distance) -> Iterator[Finding]:
    compared, limit = culture.compared, culture.criteria.max_distance
    if compared is None or culture.dish.problem:
        yield Finding("standard", "not_checked", compared if isinstance(compared, str) else "none was given")
    elif isinstance(compared, str):
        yield Finding("standard", "review", f"it cannot be compared with the standard: {compared}")
    elif culture.is_like_its_standard:
        few = f"like the standard, but on only {percent(compared.coverage)} of its genes"
        yield Finding(
            "standard", "pass", few if compared.coverage < FEW_GENES else None, found.distance, limit
        )
    else:
        genes = ", ".join((found.departing_genes or "").split(", ")[:3])
        details = "; ".join(filter(None, [f"distance {distance_text(compared.distance)}", genes]))
        day = "" if compared.is_its_stage else f"'s day {compared.stage.day:g}"
        meaning = (
            f": {found.meaning}" if found.meaning and not _cells(compared) else ""
        )  # cells have their own
        yield Finding(
            "standard", "review", f"unlike the standard{day}{meaning} ({details})", found.distance, limit
        )


def distance_text(distance: float) -> str:
    return f"{distance:.{2 if distance < 2 else 1 if distance < 10 else 0}f}"


def cell(row: Row) -> tuple[str, float | None]:
    return "" if row["distance"] is None else distance_text(row["distance"]), row["distance"]


MEASUREMENT = Measurement(
    place=35,
    version=2,
    questions={"standard": "likeness to a standard"},
    columns=Distance,
    measure=measure,
    rule=rule,
    methods=lambda criteria: (
        "Each gene was compared with a standard of the lab's own accepted cultures, in moderated SDs. A "
        f"culture was marked for review if its distance exceeded {criteria.max_distance:g}, where 1 is a "
        "prediction limit from leaving out the standard's lines or batches in turn. Within that, the "
        "standard replaced the criteria for purity, identity and the day."
    ),
    heading="Distance (limit 1)",
    cell=cell,
    needs_composition=False,
)
