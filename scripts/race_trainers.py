"""Train the race's outside tasks, for `tunereg beyond --trainers`.

The first line of output lists the tasks. After that, each line of input such as
{"task": "regressions-mortgage", "seed": 1, "params": {"l1": 0.001, "l2": 0.01}}
is answered by a line with the losses and features. docs/benchmarks.md describes both.
"""

import importlib
import json
import os
import sys
import zlib
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from race.data import split
from race.fit import Fit, Settings, mean_loss
from race.tasks import HALVES, Task


def observe(task: Task, seed: int, params: Settings) -> dict[str, Any]:
    """Train one model. The seed splits the table."""
    data = split(task.table, task.rows, seed)
    noise = params if task.noisy else None
    training_seed = zlib.crc32(json.dumps([seed, noise], sort_keys=True).encode())
    # Only the families in use are imported, as PyTorch takes seconds.
    family = importlib.import_module(f"race.{task.family}")
    with np.errstate(over="ignore", invalid="ignore"):
        fit: Fit = family.train(data, task.fixed | params, training_seed)
        parts = zip(fit.scores, data.labels, strict=True)
        training, validation, test = (mean_loss(data.label, *part) for part in parts)
    return {
        "validation_loss": validation,
        "training_loss": training,
        "test_loss": test,
        "features": {name: value for name, value in fit.features.items() if name in params},
    }


def main() -> None:
    """List the tasks, and answer each line of the input."""
    listed = [
        {"name": task.name, "half": half, "params": task.space}
        for half, tasks in HALVES.items()
        for task in tasks
    ]
    print(json.dumps({"tasks": listed}), flush=True)
    by_name = {task.name: task for tasks in HALVES.values() for task in tasks}
    for line in sys.stdin:
        trial = json.loads(line)
        observation = observe(by_name[trial["task"]], trial["seed"], trial["params"])
        print(json.dumps(observation), flush=True)


if __name__ == "__main__":
    main()
