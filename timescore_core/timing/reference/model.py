"""A frozen timing model, and its folder of plain arrays and JSON."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from timescore_core.composition.profiles import Profiles
from timescore_core.counts.trend import LocalTrend, ParametricTrend
from timescore_core.earlier_releases.references import migrated
from timescore_core.errors import TimescoreError
from timescore_core.files.storage import model_files, open_model, prefixed, save_model
from timescore_core.genes.identifiers import match_with_places
from timescore_core.numerics.arrays import Arrays, Floats, Indices
from timescore_core.options import TimeUnit
from timescore_core.studies.study import Study
from timescore_core.timing.options import Method
from timescore_core.timing.reference.envelope import Envelope
from timescore_core.timing.reference.judge import Judge
from timescore_core.timing.reference.labs import Lab
from timescore_core.timing.reference.normalization import Scale
from timescore_core.timing.reference.path import SmoothPath
from timescore_core.timing.reference.settings import Settings
from timescore_core.timing.reference.skill import Skill
from timescore_core.timing.reference.trajectory import Trajectory, components_needed, principal_components

FORMAT_VERSION = 3
_PLAIN = (
    *("time_unit", "method", "variance", "group", "calibrated_on", "validated", "samples", "filters"),
    "lineage",
)


@dataclass(frozen=True, eq=False)
class Normalized:
    """A study on a reference's scale."""

    study: Study  # cut to the shared genes, under the reference's ids, in its own units
    genes: Indices  # which of the reference's genes those are
    values: Floats  # shared genes x samples


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    genes: tuple[str, ...]  # all that were measured
    samples: dict[str, float]  # those that were fitted, with their times
    scale: Scale
    means: Floats  # genes x timepoints
    temporal: Indices  # the genes of the trajectory
    filters: dict[str, float]  # that chose them: min_cpm, max_padj and min_range
    trajectory: Trajectory
    time_unit: TimeUnit
    method: Method
    variance: float  # that the polyline's components keep
    group: str | None  # the column that named the lines
    calibrated_on: str | None  # "labs", "lines", "replicates" or "timepoints"; None without intervals
    validated: bool
    settings: Settings
    skill: Skill | None  # None for a fold, and where a reference of format 1 stores too little to tell
    notes: tuple[str, ...] = ()
    path: SmoothPath | None = None  # None in format 1, whose whitened method is a polyline too
    envelope: Envelope | None = None  # likewise
    labs: tuple[Lab, ...] = ()  # when there are several
    lineage: str | None = None  # the cell type that the course makes
    judge: Judge | None = None  # without one, the reference judges each sample's lineage alone
    caveats: tuple[str, ...] = ()  # said with every result

    def __repr__(self) -> str:
        size = f"{len(self.samples):,} samples and {len(self.temporal):,} temporal genes"
        return f"A reference from {self.times[0]:g} to {self.times[-1]:g} {self.time_unit}, of {size}."

    def judged_by(self, name: str, profiles: Profiles) -> Self:
        """With that compendium as its judge, or with none if the compendium does not know its lineage."""
        sheet = pl.DataFrame({"sample_id": list(map(str, self.times))})
        course = Study(self.genes, self.means, sheet, "log")
        return replace(self, judge=Judge.of(name, profiles, self.lineage, course))

    @property
    def times(self) -> Floats:
        return self.trajectory.times

    @property
    def smooth_path(self) -> SmoothPath | None:
        """The path, if the reference's method dates on it."""
        return self.path if self.method == "whitened" else None

    @property
    def shortfall(self) -> str | None:
        """Why it gives no dates, if it gives none."""
        return self.skill.shortfall(self.time_unit) if self.skill and not self.skill.clear else None

    @property
    def components(self) -> int:
        """How many principal components the polyline keeps."""
        return components_needed(principal_components(self.trajectory.means).explained, self.variance)

    def normalize(self, study: Study) -> Normalized:
        if self.scale.kind == "supplied" and study.units != "log":
            raise TimescoreError(
                f"This reference was fitted on a normalised matrix, so it cannot score {study.units} values "
                "such as raw counts. Give a matrix on the same scale, or fit without --normalized."
            )
        shared, genes = match_with_places(study, self.genes)
        shared.require_plausible_units()
        return Normalized(shared, genes, self.scale.normalize(shared.values, shared.units, genes))

    def expected(self, times: Floats) -> Floats:
        """Genes x times: the normalised values that the reference has at those times."""
        weights = [np.interp(times, self.times, vertex) for vertex in np.eye(len(self.times))]
        return self.means @ np.array(weights)

    def save(self, folder: Path | str) -> None:
        save_model(Path(folder), "reference", self.files())

    def files(self) -> dict[str, bytes]:
        trend = self.scale.trend
        path, arrays = self.path.stored() if self.path else (None, {})
        judge, more = self.judge.stored() if self.judge else (None, {})
        scale = {"kind": self.scale.kind, "pseudo_count": self.scale.pseudo_count}
        described = {name: getattr(self, name) for name in _PLAIN} | {
            "scale": scale | {"trend": trend and asdict(trend)},
            "settings": asdict(self.settings),
            "skill": self.skill and asdict(self.skill),
            "labs": [asdict(lab) for lab in self.labs],
            "path": path,
            "judge": judge,
            "notes": self.notes,
            "genes": self.genes,
        }
        described |= {"caveats": self.caveats} if self.caveats else {}
        arrays |= {} if self.scale.lengths is None else {"lengths": self.scale.lengths}
        if self.envelope:
            arrays |= prefixed("envelope_", vars(self.envelope))
        arrays |= {field.name: getattr(self.trajectory, field.name) for field in fields(Trajectory)}
        arrays |= {"means": self.means, "temporal": self.temporal, "levels": self.scale.levels}
        return model_files("reference", FORMAT_VERSION, described, arrays | more)

    @classmethod
    def load(cls, folder: Path | str, at_hand: Profiles | None = None) -> Self:
        """Its copy of the compendium is not read if the one `at_hand` is the same."""
        with open_model(Path(folder), "reference", FORMAT_VERSION) as (version, described, arrays):
            if version < FORMAT_VERSION:
                described = migrated(version, described, arrays, Path(folder))
            return cls._from_stored(described, arrays, at_hand)

    @classmethod
    def _from_stored(cls, described: dict[str, Any], arrays: Arrays, at_hand: Profiles | None) -> Self:
        scale, settings = described["scale"], Settings.from_stored(described["settings"])
        if trend := scale["trend"]:
            local = "log_means" in trend
            trend = (
                LocalTrend(**{k: tuple(v) for k, v in trend.items()}) if local else ParametricTrend(**trend)
            )
        means, temporal, levels = (arrays[name] for name in ("means", "temporal", "levels"))
        trajectory = {field.name: arrays[field.name] for field in fields(Trajectory)}
        return cls(
            genes=tuple(described["genes"]),
            scale=Scale(
                scale["kind"], levels, settings.scale, trend, scale["pseudo_count"], arrays.get("lengths")
            ),
            means=means,
            temporal=temporal,
            trajectory=Trajectory(**trajectory | {"means": means[temporal]}),
            path=described["path"] and SmoothPath.from_stored(described["path"], arrays),
            envelope=described["path"]
            and Envelope(*(arrays[f"envelope_{f.name}"] for f in fields(Envelope))),
            labs=tuple(Lab(**lab | {"protocols": tuple(lab["protocols"])}) for lab in described["labs"]),
            judge=described["judge"] and Judge.from_stored(described["judge"], arrays, at_hand),
            settings=settings,
            skill=described["skill"] and Skill(**described["skill"]),
            notes=tuple(described["notes"]),
            caveats=tuple(described.get("caveats", ())),
            **{name: described[name] for name in _PLAIN},
        )
