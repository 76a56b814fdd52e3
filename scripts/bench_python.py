"""Time an ask and a tell of the Python package against Optuna's GPSampler, and its import.

Every figure is CPU time on one thread, and ours includes that of the Go program.
"""

import math
import os
import resource
import statistics
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any
lazy from collections.abc import Callable, Mapping

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["GOMAXPROCS"] = "1"

import optuna

import tunereg
import tunereg.optuna

# Strengths, black boxes, earlier trials, timed trials.
CASES = [(1, 0, 0, 20), (4, 0, 0, 64), (2, 3, 0, 64), (10, 0, 0, 64), (4, 0, 300, 10)]
ROUNDS = 3

Space = dict[str, optuna.distributions.BaseDistribution]


def space_of(strengths: int, boxes: int) -> tuple[dict[str, str], Space]:
    """Return a space in both forms. The black boxes are a number, an integer and a category."""
    kinds = optuna.distributions
    params: list[tuple[str, str, kinds.BaseDistribution]] = [
        (f"l{j}", "0.01:100:log", kinds.FloatDistribution(0.01, 100, log=True))
        for j in range(strengths)
    ]
    params += [
        ("rate", "1e-4:1:log", kinds.FloatDistribution(1e-4, 1, log=True)),
        ("depth", "2:8:int", kinds.IntDistribution(2, 8)),
        ("optimizer", "adam,sgd", kinds.CategoricalDistribution(["adam", "sgd"])),
    ][:boxes]
    return {name: text for name, text, _ in params}, {name: kind for name, _, kind in params}


def train(params: Mapping[str, Any]) -> tuple[float, tunereg.Observation]:
    """Shrink one weight by each strength, and return the validation loss and the rest."""
    weights = {name: 1 / (1 + value) for name, value in params.items() if name.startswith("l")}
    harm = (
        0.01 * math.log10(params.get("rate", 0.01) / 0.01) ** 2
        + 0.01 * abs(params.get("depth", 4) - 4)
        + 0.02 * (params.get("optimizer") == "sgd")
    )
    misses = [abs(w - 1 / (2 + j)) ** 2.5 for j, w in enumerate(weights.values())]
    training_loss = 0.1 + harm + sum((w - 1) ** 2 for w in weights.values())
    features = {name: w**2 for name, w in weights.items()}
    validation_loss = 0.2 + harm + len(weights) + sum(misses)
    return validation_loss, {"training_loss": training_loss, "features": features}


def cpu_seconds() -> float:
    """Return the time of this process and of the children that have ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def milliseconds(work: Callable[[], object]) -> float:
    """Return the CPU time of some work."""
    start = cpu_seconds()
    work()
    return 1000 * (cpu_seconds() - start)


def study_of(earlier: int, space: Space) -> optuna.Study:
    """Return a study of so many random trials."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    ask_and_tell(study, space, earlier)
    return study


def ask_and_tell(study: optuna.Study, space: Space, trials: int) -> None:
    """Add trials to a study."""
    for _ in range(trials):
        trial = study.ask(space)
        validation_loss, observation = train(trial.params)
        tunereg.optuna.report(trial, **observation)
        study.tell(trial, validation_loss)


def time_sampler(
    sampler: optuna.samplers.BaseSampler, space: Space, earlier: int, trials: int
) -> float:
    """Return the milliseconds of a trial in a study."""
    study = study_of(earlier, space)
    study.sampler = sampler

    def work() -> None:
        ask_and_tell(study, space, trials)
        if isinstance(sampler, tunereg.optuna.Sampler):
            sampler.close()

    return milliseconds(work) / trials


def time_tuner(params: dict[str, str], space: Space, earlier: int, trials: int) -> float:
    """Return the milliseconds of a trial of a Tuner, with its share of starting the program."""
    with tunereg.Tuner(params) as tuner:
        for run in study_of(earlier, space).trials:
            validation_loss, observation = train(run.params)
            tuner.add(run.params, validation_loss, **observation)

    def work() -> None:
        with tuner:
            for _ in range(trials):
                trial = tuner.ask()
                validation_loss, observation = train(trial.params)
                tuner.tell(trial, validation_loss, **observation)

    return milliseconds(work) / trials


def time_import() -> float:
    """Return the median milliseconds of the import, in a new Python that has loaded nothing."""
    code = "import time; t = time.process_time(); import tunereg; print(time.process_time() - t)"
    command = [sys.executable, "-S", "-c", code]
    folder = Path(tunereg.__file__).parents[1]
    times = [float(subprocess.check_output(command, cwd=folder)) for _ in range(15)]  # noqa: S603
    return 1000 * statistics.median(times)


def main() -> None:
    """Print a row for each case."""
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def rival() -> optuna.samplers.GPSampler:
        return optuna.samplers.GPSampler(seed=0, n_startup_trials=2)

    time_sampler(rival(), space_of(1, 0)[1], 0, 4)  # the first fit imports PyTorch
    print(f"import: {time_import():.0f} ms")
    print("strengths", "boxes", "earlier", "trials", "Tuner", "Sampler", "GPSampler", sep="\t")
    for strengths, boxes, earlier, trials in CASES:
        params, space = space_of(strengths, boxes)
        rounds = [
            (
                time_tuner(params, space, earlier, trials),
                time_sampler(tunereg.optuna.Sampler(seed=0), space, earlier, trials),
                time_sampler(rival(), space, earlier, trials),
            )
            for _ in range(ROUNDS)
        ]
        times = map(statistics.median, zip(*rounds, strict=True))
        print(strengths, boxes, earlier, trials, *(f"{time:.2f}" for time in times), sep="\t")


if __name__ == "__main__":
    main()
