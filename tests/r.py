"""R as the independent answer."""

import atexit
import os
import subprocess
from functools import cache

import polars as pl

from tests.real import program

# Each line of input names a folder. Its script starts in an empty workspace, and prints only to stderr.
_SESSION = """local({
    folders <- file("stdin", "r")
    while (length(folder <- readLines(folders, 1))) {
        rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv()); setwd(folder); sink(stderr())
        outcome <- tryCatch({source("script.R", encoding = "UTF-8"); "done"}, error = conditionMessage)
        sink(); writeLines(gsub("[[:space:]]+", " ", outcome)); flush(stdout())
    }
})"""
# Loading DESeq2 takes seconds, a third of them in collecting garbage and compiling.
_LOADING = {"R_NSIZE": "12M", "R_VSIZE": "512M", "R_ENABLE_JIT": "0"}


@cache
def _session():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    session = subprocess.Popen(
        [program("Rscript"), "-e", _SESSION], env=os.environ | _LOADING, text=True, **pipes
    )
    atexit.register(session.communicate)
    return session


def run_r(script, folder):
    (folder / "script.R").write_text(script, encoding="utf-8")
    print(folder, file=_session().stdin, flush=True)
    outcome = _session().stdout.readline()
    assert outcome == "done\n", outcome


def ask_r(script, folder, **tables):
    """The script finds each table under its name, and leaves its answer in the data frame `answer`."""
    lines = []
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
        lines.append(f"{name} <- read.csv('{name}.csv', stringsAsFactors = TRUE)")
    run_r("\n".join([*lines, script, "write.csv(answer, 'answer.csv', row.names = FALSE)"]), folder)
    return pl.read_csv(folder / "answer.csv", null_values="NA", infer_schema_length=None)
