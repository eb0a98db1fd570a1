"""Each data set's folder in `results/`. Only files that Timescore wrote there are replaced or removed."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import polars as pl

from timescore_assets.datasets import Dataset
from timescore_assets.freshness import Standing
from timescore_assets.names import FOLDERS
from timescore_assets.outputs import FILES, has_table, read_table
from timescore_assets.project import Project, write_json
from timescore_assets.resources.registry import MODEL
from timescore_assets.steps import Step
from timescore_core.storage import staged, to_tsv

Folders: TypeAlias = dict[str, dict[str, list[str]]]  # by folder: its `files`, and the `state` they show

OUT_OF_DATE = "OUT_OF_DATE.txt"
_EXPORTED = (
    "scores",
    "possible_swaps",
    "reference_ranking",
    "physioscores",
    "drivers",
    "delay",
    "delay_genes",
    "delay_tissues",
    "tissue_naming",
)


def results_folder(dataset: Dataset) -> str:
    return f"{FOLDERS[dataset.kind]}/{dataset.name}"


def write_folders(project: Project, standings: list[Standing], before: Folders, memory: Path) -> Folders:
    after: Folders = {}
    changed = []
    for standing in standings:
        name = results_folder(standing.recipe.dataset)
        done = [step for step in standing.recipe.steps if step.done]
        state = [standing.state, standing.detail, *(step.fingerprint for step in done)]
        old = before.get(name, {"files": [], "state": []})
        if old["state"] == state and all((project.results / name / file).exists() for file in old["files"]):
            after[name] = old
        else:
            changed.append((name, standing, state, old["files"], _sources(done)))
    # Noted before they are written, so that an interruption leaves no file that is nobody's.
    claimed = {
        name: {"files": sorted({*old, *sources, OUT_OF_DATE}), "state": []}
        for name, _, _, old, sources in changed
    }
    write_json(memory, {"digest": None, "folders": before | claimed})
    for name, standing, state, old_files, sources in changed:
        after[name] = {"files": _write(project.results / name, standing, sources, old_files), "state": state}
    for name in before.keys() - after.keys():
        _remove(project.results / name, before[name]["files"])
    return after


def _sources(done: list[Step]) -> dict[str, Path | list[Step]]:
    """By file name: a file to copy, or the steps whose tables it joins."""
    sources: dict[str, Path | list[Step]] = {}
    for step in done:
        for part in (step.folder / MODEL, step.folder / FILES):
            sources |= {path.name: path for path in part.glob("*")}
    for table in _EXPORTED:
        if steps := [step for step in done if has_table(step, table)]:
            sources[f"{table}.tsv"] = steps
    return sources


def _write(
    folder: Path, standing: Standing, sources: dict[str, Path | list[Step]], old: list[str]
) -> list[str]:
    """Earlier files that nothing replaces yet stay, beside a notice that names them."""
    for name, source in sources.items():
        if isinstance(source, list):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(to_tsv(_joined(standing, source, name.removesuffix(".tsv"))))
        else:
            shutil.rmtree(folder / name, ignore_errors=True)
            with staged(folder / name) as draft:
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
    earlier = [name for name in old if name not in (*sources, OUT_OF_DATE) and (folder / name).exists()]
    if standing.state == "fresh" or not earlier:
        _remove(folder, [*earlier, OUT_OF_DATE])
        return sorted(sources)
    notice = (
        f"These are from earlier inputs: {', '.join(earlier)}.\nNow {standing.state}: {standing.detail}\n"
    )
    with staged(folder / OUT_OF_DATE) as draft:
        draft.write_text(notice, encoding="utf-8")
    return sorted([*sources, *earlier, OUT_OF_DATE])


def _joined(standing: Standing, steps: list[Step], table: str) -> pl.DataFrame:
    """The best reference's rows come first."""
    best = [
        step.record["facts"].get("best_reference") for step in standing.recipe.named("summary") if step.done
    ]
    ordered = sorted(steps, key=lambda step: step.node.against not in best)
    joined = pl.concat([read_table(step, table, origin=True) for step in ordered], how="diagonal_relaxed")
    return joined.drop("cohort", "model_fingerprint", "fingerprint", strict=False)


def _remove(folder: Path, names: list[str]) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    with suppress(OSError):  # it still holds something
        folder.rmdir()
