"""Answer `tunereg beyond --outside` with the proposals of one of Optuna's samplers.

docs/studies.md describes the lines that it reads and writes.
"""

import argparse
import json
import os
import sys
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

SAMPLERS = {"gp": optuna.samplers.GPSampler, "tpe": optuna.samplers.TPESampler}
# Chosen on the development tasks, as docs/benchmarks.md says. Optuna's own default is 10.
STARTUP_TRIALS = {"gp": 2, "tpe": 5}


def distribution(span: dict[str, Any]) -> BaseDistribution:
    """Translate a range. A category is known by its index."""
    if "choices" in span:
        return CategoricalDistribution(range(span["max"] + 1))
    if span.get("integer"):
        return IntDistribution(span["min"], span["max"], log=span["log"])
    return FloatDistribution(span["min"], span["max"], log=span["log"])


def propose(question: dict[str, Any], sampler: str, startup: int) -> list[float] | None:
    """Return the sampler's next λ, or None for the run's next random point."""
    trials = question["trials"]
    losses = [trial["validation_loss"] for trial in trials if trial["validation_loss"] is not None]
    if len(losses) < startup:
        return None
    space = {f"{j:03}": distribution(span) for j, span in enumerate(question["space"])}
    study = optuna.create_study(
        sampler=SAMPLERS[sampler](seed=question["seed"], n_startup_trials=startup)
    )
    for trial in trials:
        # Optuna would ignore a trial that diverged, and could go back to its place.
        loss = max(losses) if trial["validation_loss"] is None else trial["validation_loss"]
        params = dict(zip(space, trial["lambda"], strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=loss))
    proposal = study.ask(space).params
    return [proposal[name] for name in space]


def main() -> None:
    """Answer each line of the input."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=SAMPLERS)
    parser.add_argument("--startup", type=int, help="trials before the sampler's model takes over")
    args = parser.parse_args()
    startup = args.startup or STARTUP_TRIALS[args.sampler]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for line in sys.stdin:
        print(json.dumps({"lambda": propose(json.loads(line), args.sampler, startup)}), flush=True)


if __name__ == "__main__":
    main()
