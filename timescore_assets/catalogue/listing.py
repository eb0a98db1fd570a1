"""What `timescore catalogue` says of each entry."""

import polars as pl

from timescore_assets.catalogue.cache import cached
from timescore_assets.catalogue.entries import Entry, credits
from timescore_core import Compendium, Fit, Reference
from timescore_core.report.wording import held_out_unit
from timescore_core.timing.reference.labs import stretches


def describe(entry: Entry) -> dict[str, str]:
    """An error is measured when the entry is built, so until then there is none to quote."""
    sheets = [
        pl.read_csv(folder / "samples.tsv", separator="\t", glob=False) for folder in entry.folders.values()
    ]
    labs, folder = sorted({sheet["lab"][0] for sheet in sheets}), cached(entry)
    details: dict[str, str] = {}
    if not folder:
        details["status"] = f"built on first use, or now with 'timescore catalogue {entry.name}'"
    elif entry.kind == "compendium":
        found = Compendium.load(folder).require_profiles().accuracy
        details["accuracy"] = (
            f"with labs held out, {found['identity_accuracy']:.0%} of {found['profiles_tested']} profiles "
            "are named, and the RNA share of a contaminant mixed in software is off by "
            f"{100 * found['contaminant_error']:.1f} points"
        )
    else:
        fit = Fit.load(folder)
        details = _course(fit.reference) | {"accuracy": _errors(fit)}
    return {
        "about": entry.about,
        "labs": ", ".join(labs),
        **details,
        "credit": "; ".join(credits()[lab] for lab in labs),
    }


def _course(reference: Reference) -> dict[str, str]:
    unit, courses = reference.time_unit, [lab for lab in reference.labs if lab.last > reference.times[0]]
    covered = (
        f"{unit} {first:g} to {last:g}: {', '.join(names)}" for first, last, names in stretches(courses)
    )
    details = {
        "labs": "; ".join(covered),
        "day 0": ", ".join(lab.name for lab in reference.labs if lab.first == 0),
        "pace": ", ".join(f"{lab.name} {lab.pace:.2f}" for lab in courses if lab.pace),
        "protocol": "; ".join(f"{lab.name}: {', '.join(lab.protocols)}" for lab in courses if lab.protocols),
    }
    return {label: text for label, text in details.items() if text}


def _errors(fit: Fit) -> str:
    def phrase(found: dict[str, float | None], where: str) -> str:
        held = "" if found["coverage"] is None else f", and 90% intervals hold {found['coverage']:.0%}"
        return f"{where}, the mean error is {found['mae']:.2f} {fit.reference.time_unit}{held}"

    between, within = fit.metrics.get("between_labs"), fit.metrics[fit.reference.method]
    tested = fit.validation.reached["observed_time"].to_list()
    phrases = [
        phrase(between, f"with labs held out, up to day {max(tested):g}")
        if between
        else "one lab has the course, so the error between labs is not measured"
    ]
    return "; ".join(
        phrases
        + ([phrase(within, f"with {held_out_unit(fit)} held out")] if within["mae"] is not None else [])
    )
