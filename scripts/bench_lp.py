"""Time LearnLinReg on SciPy's HiGHS, on the models of BenchmarkLearnLinReg.

Both print the total slack, which shows that they solve the same program.
"""

import time

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

Array = NDArray[np.float64]
INFEASIBLE = 2


def models(m: int, k: int) -> tuple[Array, Array, Array]:
    """Return the validation losses, training losses and features of m models."""
    j = np.arange(k)
    u: Array = np.outer(np.arange(1.0, m + 1), np.sqrt(j * j + 2 * j + 2.1)) % 1
    validation = 0.3 + (np.abs(u - (0.3 + 0.4 * j / k)) ** 1.5).mean(axis=1)
    return validation, 0.1 + ((1 - u) ** 2).mean(axis=1), u * u


def learn(validation: Array, training: Array, features: Array) -> float:
    """Return the least total slack, solving for alpha and lambda alone."""
    slack = np.column_stack([-validation, features])
    floor = 0.01 * np.abs(training).sum() / np.abs(validation).sum()
    for s in np.argsort(validation, kind="stable"):
        gaps = np.column_stack([np.zeros_like(training), features - features[s]])
        result = linprog(
            slack.sum(axis=0),
            A_ub=-np.vstack([slack, gaps]),
            b_ub=np.concatenate([training, training - training[s]]),
            bounds=[(floor, None)] + [(0, None)] * features.shape[1],
            method="highs-ds",
            options={"presolve": False},  # faster on programs this small and dense
        )
        if result.status != INFEASIBLE:
            return float(result.fun + training.sum())
    return float("nan")


def main() -> None:
    """Print the mean CPU time at each size."""
    for m, k, repeats in [
        (100, 4, 200),
        (10_000, 4, 3),
        (100, 10, 100),
        (100, 50, 20),
        (1000, 50, 3),
    ]:
        data = models(m, k)
        slack = learn(*data)
        start = time.process_time()
        for _ in range(repeats):
            learn(*data)
        milliseconds = 1000 * (time.process_time() - start) / repeats
        print(f"m={m}/k={k}\t{milliseconds:.2f} ms\t{slack:.4g} slack")


if __name__ == "__main__":
    main()
