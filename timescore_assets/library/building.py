"""`fit` and `signatures`, which make models, and `catalogue` and `inspect`, which describe what there is."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from timescore_assets.catalogue.cache import built, hand_over
from timescore_assets.catalogue.entries import entries, find_entry
from timescore_assets.library.keywords import Data, Flag, Place, Several, takes
from timescore_assets.library.models import find_compendium
from timescore_assets.library.notes import say, tell
from timescore_assets.library.outputs import require_safe
from timescore_assets.library.progress import progress
from timescore_assets.library.reports import checksums, draw
from timescore_assets.library.source import Source
from timescore_assets.project.datasets import stem
from timescore_assets.project.parts import is_ready_model
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.parts import pooled_atlases, pooled_course, shared_settings
from timescore_core.errors import TimescoreError, suggestion
from timescore_core.files.storage import save_model, to_tsv
from timescore_core.genes.identifiers import is_human
from timescore_core.options import make_options
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.report.options import EnrichmentOptions
from timescore_core.studies.study import Study
from timescore_core.timing.fit import Fit
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference.model import Reference

_KEPT_VALUES = 20_000_000
_JUDGE = "The compendium that will judge lineages, or none. Default: cultures, for human genes."


@takes(FitOptions, ReadOptions, SourceOptions, ReportOptions, EnrichmentOptions)
def fit(
    data: Several,
    *,
    given: Settings,
    out: Annotated[Place | None, Flag("The reference folder to write.", "DIR")] = None,
    compendium: Annotated[Any, Flag(_JUDGE, "DIR|NAME", str)] = None,
) -> Fit:
    """Fit and validate a reference on the time course of one lab or several."""
    from timescore_core.library import fit_reference

    sources = several_sources(data, given, out, "reference")
    study, options, settings = _course(sources, given)
    report, gene_sets = out and make_options(ReportOptions, settings).report, settings.get("gene_sets")
    if report and gene_sets:
        from timescore_core.genes.ontology import read_gmt

        read_gmt(gene_sets, study().genes)  # a wrong file is refused before the fit
    named = None if compendium is None or compendium == "none" else find_compendium(compendium, Path())
    with progress("Selecting genes and fitting the trajectory", "Folds") as advance:
        fitted = fit_reference(study(), options, progress=advance)
    if compendium is None and _suits_cultures(fitted.reference):
        try:
            named = find_compendium("cultures", Path())
        except TimescoreError as error:
            tell([f"The reference will judge lineages alone, as with '--compendium none', because {error}"])
    if named:
        tell(named.compendium.caveats)
        fitted = replace(
            fitted, reference=fitted.reference.judged_by(named.name, named.compendium.require_profiles())
        )
    if out:
        fitted.save(Path(out))
    tell(fitted.notes)
    if out and report:
        from timescore_core.report.reference import write_reference_report

        drawn = read_study(options.normalized, ReadOptions(units="log")) if options.normalized else study()
        draw(
            write_reference_report,
            out,
            Path(out).resolve().name,
            fitted,
            drawn,
            checksums(sources.values()),
            gene_sets,
        )
    return fitted


@takes(SignatureOptions, ReadOptions, SourceOptions, ReportOptions)
def signatures(
    data: Several,
    *,
    given: Settings,
    out: Annotated[Place | None, Flag("The compendium folder to write.", "DIR")] = None,
) -> Compendium:
    """Build a compendium of cell types from one atlas or several, or extend one that is named first."""
    from timescore_core.physiospace.compendia.building import build_compendium
    from timescore_core.physiospace.compendia.extending import extend_compendium

    first, *others = data if isinstance(data, list | tuple) and data else [data]
    base = first if _is_compendium(first) else None
    if base and not others:
        raise TimescoreError(f"'{base}' is a compendium. To extend it, name your data sets after it.")
    sources = several_sources(others if base else data, given, out, "compendium")
    parts = {name: (source.study(), source.settings) for name, source in sources.items()}
    if base:
        old = find_compendium(base, Path()).compendium
        compendium = extend_compendium(old.require_profiles(), *pooled_atlases(parts, given))
        lacking = tuple(name for name in old.lacking if name not in compendium.require_profiles().types)
        compendium = replace(compendium, caveats=old.caveats, lacking=lacking)
    elif len(parts) > 1:
        compendium = build_compendium(*pooled_atlases(parts, given))
    else:
        ((name, (study, settings)),) = parts.items()
        compendium = build_compendium({name: study}, make_options(SignatureOptions, settings))
    tell(compendium.notes)
    if out:
        save_model(
            Path(out), "compendium", compendium.files() | {"signatures.tsv": to_tsv(compendium.table())}
        )
        say(f"Wrote {len(compendium.signatures):,} signatures over {len(compendium.genes):,} genes to {out}.")
    if out and make_options(ReportOptions, shared_settings(parts, given)).report:
        from timescore_core.report.compendium import write_compendium_report

        draw(write_compendium_report, out, Path(out).resolve().name, compendium, checksums(sources.values()))
    return compendium


@takes(ReadOptions, SourceOptions)
def inspect(data: Data, *, given: Settings) -> dict[str, Any]:
    """Show what was read from a data set, and what was dropped."""
    from timescore_core.studies.summary import summarise

    return summarise(Source.of(data, given).chunks(keep_probes=True))


def catalogue(
    *names: str,
    out: Annotated[
        Place | None,
        Flag("Copy them, or all, to this folder, for another machine's TIMESCORE_MIRROR.", "DIR"),
    ] = None,
) -> dict[str, dict[str, str]]:
    """List the ready references and compendia, and build the named ones."""
    from timescore_assets.catalogue.listing import describe

    wanted = [name.casefold() for name in names]
    if unknown := [name for name in wanted if name not in entries()]:
        raise TimescoreError(f"The catalogue has no '{unknown[0]}'. {suggestion(unknown[0], entries())}")
    for entry in (entries()[name] for name in wanted or (entries() if out else ())):
        built(entry, retry=True)
        if out:
            hand_over(entry, Path(out))
    return {name: {"kind": entries()[name].kind} | describe(entries()[name]) for name in wanted or entries()}


def several_sources(data: Any, given: Settings, out: Place | None, kind: str) -> dict[str, Source]:
    """By name. A mapping gives its own names."""
    listed = (
        list(data.values())
        if isinstance(data, Mapping)
        else data
        if isinstance(data, list | tuple)
        else [data]
    )
    sources = [Source.of(one, given) for one in listed]
    paths = [source.path for source in sources if source.path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise TimescoreError("A data set is named twice, and would count twice. Name each once.")
    for source in sources if out else ():
        require_safe([source.path], source.settings, model=(Path(out or ""), kind))
    names = [
        (s.name if s.path.is_dir() else stem(s.name)) if s.path else f"data set {n}"
        for n, s in enumerate(sources, 1)
    ]
    names = (
        names
        if len(set(names)) == len(names)
        else [str(s.path or n) for n, s in zip(names, sources, strict=True)]
    )
    return dict(zip(data if isinstance(data, Mapping) else names, sources, strict=True))


def _is_compendium(given: Any) -> bool:
    """A data set of the same name comes before the catalogue's entry."""
    if not isinstance(given, str | Path):
        return isinstance(given, Compendium)
    path = Path(given)
    return is_ready_model(path, "compendium") if path.exists() else bool(find_entry("compendium", str(given)))


def _suits_cultures(reference: Reference) -> bool:
    """The published polyline, and a supplied scale, take no account of a sample's contents."""
    return bool(reference.smooth_path) and reference.scale.kind != "supplied" and is_human(reference.genes)


def _course(sources: dict[str, Source], given: Settings) -> tuple[Callable[[], Study], FitOptions, Settings]:
    """A large study is read each time it is needed, so that it is not held twice during the fit."""
    if len(sources) > 1:
        parts = {name: (source.study(), source.settings) for name, source in sources.items()}
        pooled, options = pooled_course(parts, given)
        return lambda: pooled, options, shared_settings(parts, given)
    (source,), kept = sources.values(), list[Study]()

    def read() -> Study:
        study = kept[0] if kept else source.study()
        kept[:] = [study] if study.values.size <= _KEPT_VALUES else []
        return study

    return read, make_options(FitOptions, source.settings), source.settings
