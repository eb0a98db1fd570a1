"""What `mlflow.pyfunc.load_model` gives for a registered reference or compendium."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from timescore_assets.project.settings import check_settings
from timescore_core.options import make_options
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions
from timescore_core.physiospace.scoring.scores import COLUMNS
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.scores import SCORE_COLUMNS, score

_READING = [ParamSpec(name, "string", "") for name in ("units", "pattern", "time_unit")]
_CONTRAST = [
    *(ParamSpec(name, "string", "") for name in ("by", "baseline", "group")),
    ParamSpec("against_others", "boolean", False),
]
_TYPES: dict[Any, str] = {pl.String: "string", pl.Float64: "double", pl.Int64: "long", pl.Boolean: "boolean"}


@dataclass(frozen=True)
class Predictor:
    model: Reference | Compendium

    def predict(self, model_input: Any, params: Mapping[str, str | bool] | None = None) -> Any:
        """Genes x samples, with the ids as the first column or the index, to scores or PhysioScores."""
        settings = check_settings({name: value for name, value in (params or {}).items() if value}, "cohort")
        study = read_study(model_input, make_options(ReadOptions, settings))
        if isinstance(self.model, Reference):
            return score(study, self.model, make_options(ScoreOptions, settings)).table.to_pandas()
        return map_study(study, self.model, make_options(MapOptions, settings)).table.to_pandas()


def signature(folder: Path) -> ModelSignature:
    """It names no input columns: they are the user's samples, and MLflow drops any that are not named."""
    columns, options = (SCORE_COLUMNS, _READING) if _is_reference(folder) else (COLUMNS, _READING + _CONTRAST)
    return ModelSignature(
        outputs=Schema(
            [ColSpec(_TYPES[type(t) if isinstance(t, pl.DataType) else t], n) for n, t in columns.items()]
        ),
        params=ParamSchema(options),
    )


def _load_pyfunc(data_path: str) -> Predictor:
    """MLflow calls this by name."""
    folder = Path(data_path)
    return Predictor(Reference.load(folder) if _is_reference(folder) else Compendium.load(folder))


def _is_reference(folder: Path) -> bool:
    return (folder / "reference.json").exists()
