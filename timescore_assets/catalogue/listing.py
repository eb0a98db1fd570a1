"""What `timescore catalogue` says of each entry."""

import polars as pl

from timescore_assets.catalogue.cache import cached
from timescore_assets.catalogue.entries import Entry, credits
from timescore_core import Compendium, Fit


def describe(entry: Entry) -> dict[str, str]:
    """An error is measured when the entry is built, so until then there is none to quote."""
    sheets = [
        pl.read_csv(folder / "samples.tsv", separator="\t", glob=False) for folder in entry.folders.values()
    ]
    labs, folder = sorted({sheet["lab"][0] for sheet in sheets}), cached(entry)
    measured = f"not built yet: 'timescore catalogue {entry.name}' builds it"
    if folder and entry.kind == "compendium":
        found = Compendium.load(folder).require_profiles().accuracy
        measured = (
            f"with labs held out, {found['identity_accuracy']:.0%} of {found['profiles_tested']} profiles "
            "are named, and the RNA share of a contaminant mixed in software is off by "
            f"{100 * found['contaminant_error']:.1f} points"
        )
    elif folder:
        measured = " ".join(Fit.load(folder).validation.notes[:1])
    return {
        "about": entry.about,
        "labs": ", ".join(labs),
        "error": measured,
        "credit": "; ".join(credits()[lab] for lab in labs),
    }
