"""Clocks for calls and for whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.publish import publish

T = TypeVar("T")

TIMESCORE = Path(sys.executable).with_name("timescore")


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float
    peak_mb: float | None = None  # known for whole processes only

    def __str__(self) -> str:
        memory = f", {self.peak_mb:,.0f} MB" if self.peak_mb else ""
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU{memory}"


def publish_ratio(row: str, seconds: float, against: float) -> None:
    """Three cells of a row in docs/speed.md."""
    _publish_cells(row, figure(seconds), figure(against), figure(seconds / against))


def publish_cost(row: str, cost: Cost) -> None:
    """Two cells. Wall time says more about what else the machine was doing, and is only printed."""
    print(cost)
    _publish_cells(row, figure(cost.cpu), f"{cost.peak_mb / 1000:.1f}" if cost.peak_mb else "")


def _publish_cells(row: str, *cells: str) -> None:
    print(f"{row}: ", end="")
    publish("speed.md", row, " | ".join(cells))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"


def time_call(work: Callable[[], T], repeats: int = 1) -> tuple[T, Cost]:
    """The call's result, and its median cost."""
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        costs.append(Cost(time.perf_counter() - wall, time.process_time() - cpu))
    return result, _median(costs)


def time_process(command: Sequence[object], repeats: int = 1) -> Cost:
    """The median cost of a command, which must succeed. Its output is dropped."""
    return time_processes([command], repeats)[0]


def time_processes(commands: Sequence[Sequence[object]], repeats: int) -> list[Cost]:
    """The same for each command. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [[_launch(command) for command in commands] for _ in range(repeats)]
    return [_median(list(costs)) for costs in zip(*rounds, strict=True)]


def _launch(command: Sequence[object]) -> Cost:
    launcher = Path(__file__).with_name("launcher.py")
    done = subprocess.run([sys.executable, launcher, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def run_r(script: str, *arguments: object) -> str:
    """What an R script prints, run on one thread."""
    command = ["Rscript", "-e", script, *map(str, arguments)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=one_thread, check=True, stdout=subprocess.PIPE, text=True).stdout


def _median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.wall)[len(costs) // 2]
