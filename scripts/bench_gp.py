"""Time Optuna's GPSampler on one thread, on the problem of BenchmarkSuggest."""

import math
import os
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import optuna

STEPS = 64


def loss(trial: optuna.Trial) -> float:
    """Return a loss shaped like that under four regularizers, in the informed space."""
    l1 = trial.suggest_float("l1", 0.1, 100, log=True)
    l2 = trial.suggest_float("l2", 0.1, 100, log=True)
    smoothing = trial.suggest_float("label_smoothing", 0, 0.1)
    dropout = trial.suggest_float("dropout", 0, 1)
    strength = 0.01 + l1 / 4 + l2 / 5 + 10 * smoothing + 2 * dropout
    harm = 0.3 * smoothing + 0.02 * math.log1p(l1) + 0.01 * dropout
    return 0.27 + 0.02 * math.log(strength) ** 2 + harm


def run(steps: int) -> float:
    """Return the best loss of a run that, like ours, starts with two random trials."""
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=2))
    study.optimize(loss, n_trials=steps)
    return study.best_value


def main() -> None:
    """Print the mean CPU time of a suggestion."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    run(4)  # the first fit imports PyTorch
    start = time.process_time()
    best = run(STEPS)
    milliseconds = 1000 * (time.process_time() - start) / STEPS
    print(f"optuna {optuna.__version__}\t{milliseconds:.1f} ms/suggestion\tbest loss {best:.4f}")


if __name__ == "__main__":
    main()
