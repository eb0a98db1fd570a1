"""R as the independent answer."""

import io
import subprocess

import polars as pl

from tests.real import program


def ask_r(script, folder, **tables):
    """The script finds each table under its name, and leaves its answer in the data frame `answer`."""
    lines = []
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
        lines.append(f"{name} <- read.csv('{name}.csv', stringsAsFactors = TRUE)")
    lines += [script, "write.csv(answer, stdout(), row.names = FALSE)"]
    command = [program("Rscript"), "-e", "; ".join(lines)]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return pl.read_csv(io.BytesIO(printed), null_values="NA", infer_schema_length=None)
