"""`timescore.toml`: the settings of a whole project. Every key is optional, and so is the file."""

import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path

from timescore_core.errors import TimescoreError, suggestion
from timescore_core.options import require_between

CONFIG_FILE = "timescore.toml"
_EXPECTED = {bool: "true or false", int: "a whole number", str: "text in quotes"}


@dataclass(frozen=True)
class Config:
    report: bool = True  # for the data sets that do not say
    quiet_seconds: int = 10  # how long a data set must lie unchanged before the sensor takes it
    port: int = 3000
    mlflow_port: int = 5000
    mlflow_uri: str = ""  # a server or database in place of the embedded store
    mlflow_prefix: str = ""  # keeps apart the models of projects that share a registry
    dask_scheduler: str = ""

    def __post_init__(self) -> None:
        require_between("quiet_seconds", self.quiet_seconds, 0, 86_400)
        require_between("port", self.port, 1, 65_535)
        require_between("mlflow_port", self.mlflow_port, 1, 65_535)


def read_config(root: Path) -> Config:
    path = root / CONFIG_FILE
    if not path.is_file():
        return Config()
    defaults = asdict(Config())
    try:
        typed = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key, value in typed.items():
            if key not in defaults:
                raise TimescoreError(f"There is no option '{key}'. {suggestion(key, defaults)}")
            if type(value) is not type(defaults[key]):
                raise TimescoreError(f"'{key}' must be {_EXPECTED[type(defaults[key])]}.")
        return Config(**typed)
    except ValueError as error:
        raise TimescoreError(f"{path}: {error}") from error
