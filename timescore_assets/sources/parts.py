"""A reference or compendium of several data sets, each of which has settings of its own."""

from collections.abc import Mapping

from timescore_assets.project.settings import Settings
from timescore_core.options import make_options
from timescore_core.study import Study
from timescore_core.timing.options import FitOptions

_ABOUT_ITS_SHEET = ("time", "time_unit", "group", "lab", "only", "by")

Parts = Mapping[str, tuple[Study, Settings]]  # by name, each with its own dataset.toml


def shared_settings(parts: Parts, given: Settings) -> Settings:
    """Those that are given for all, over the first data set's that sets each."""
    own = (item for _, settings in reversed(list(parts.values())) for item in settings.items())
    return {key: value for key, value in own if key not in _ABOUT_ITS_SHEET} | given


def pooled_course(parts: Parts, given: Settings) -> tuple[Study, FitOptions]:
    from timescore_core.timing.reference.labs import pool_courses

    own = {name: make_options(FitOptions, given | settings) for name, (_, settings) in parts.items()}
    studies = {name: study for name, (study, _) in parts.items()}
    return pool_courses(studies, make_options(FitOptions, shared_settings(parts, given)), own)
