"""Compare `tunereg tune --data` with scikit-learn and glmnet, on the same split and folds.

Each time is CPU time on one thread, from reading the file to predicting the test rows.
Imports, start-up and figures are left out. glmnet is charged pandas' time for reading,
which is less than R's. The peers' results are kept in --cache, and run only once.
"""

import argparse
import hashlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
lazy from collections.abc import Callable

import numpy as np
import pandas as pd
import peer_tables
from scipy import optimize, special, stats
from sklearn.linear_model import ElasticNetCV, LogisticRegressionCV
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
lazy from numpy.typing import NDArray

# A peer is stopped after this many seconds of CPU time.
CAP = 30
# The independent solver is stopped after this many.
CHECK_CAP = 8
# A run that is shorter than this many seconds is made three times, and the quickest counts.
SHORT = 0.5

# cv.glmnet needs three folds. With one, this does what it would: a path on the training
# rows, scored on the validation rows, and a path on both.
GLMNET = r"""
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
family <- arguments[2]
rows <- read.csv(file.path(arguments[1], "rows.csv"))
path <- file.path(arguments[1], "x.bin")
x <- matrix(readBin(path, "double", file.size(path) / 8), nrow(rows), byrow = TRUE)
y <- if (family == "gaussian") rows$y else factor(rows$y)
losses <- function(fit, chosen, s) {
  z <- predict(fit, x[chosen, , drop = FALSE], s = s)
  if (family == "gaussian") return((z - y[chosen])^2)
  if (family == "binomial") return(-plogis(z * ifelse(y[chosen] == 1, 1, -1), log.p = TRUE))
  labels <- cbind(seq_len(sum(chosen)), as.integer(y[chosen]))
  apply(z, 3, function(l) {
    l <- l - l[cbind(seq_len(nrow(l)), max.col(l, "first"))]
    log(rowSums(exp(l))) - l[labels]
  })
}
run <- function() {
  seen <- rows$part != "test"
  if (length(unique(rows$part[seen & rows$part != "training"])) > 1) {
    folds <- as.integer(factor(rows$part[seen]))
    fit <- cv.glmnet(x[seen, ], y[seen], family = family, foldid = folds)
    return(losses(fit, !seen, "lambda.min"))
  }
  training <- rows$part == "training"
  fit <- glmnet(x[training, ], y[training], family = family)
  best <- which.min(colMeans(losses(fit, seen & !training, NULL)))
  refit <- glmnet(x[seen, ], y[seen], family = family, lambda = fit$lambda[1:best])
  losses(refit, !seen, fit$lambda[best])
}
invisible(predict(cv.glmnet(matrix(rnorm(120), 60), rep(0:1, 30), family = family), diag(2)))
best <- Inf
for (attempt in 1:3) {
  setTimeLimit(cpu = as.numeric(arguments[3]))
  best <- min(best, sum(system.time(result <- run())[1:2]))
  if (best > as.numeric(arguments[4])) break
}
cat(sprintf("%.17g", c(best, result)))
"""


@dataclass
class Run:
    """What a program did on a table. It has no losses if it was stopped."""

    seconds: float
    losses: list[float]


@dataclass
class Case:
    """A table, with the part that tune put each row in."""

    path: Path
    regression: bool
    parts: NDArray[np.str_]

    def read(self) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Give the features, and the labels as numbers."""
        table = pd.read_csv(self.path)
        labels = table.pop("y")
        y = labels.to_numpy() if self.regression else pd.factorize(labels)[0]
        return table.to_numpy(dtype=float), y


def quickest(work: Callable[[], Run]) -> Run:
    """Repeat a short run."""
    first = work()
    return first if first.seconds > SHORT else min(first, work(), work(), key=lambda r: r.seconds)


def timed(work: Callable[[], list[float]]) -> Run:
    """Time some work of this process, up to the cap."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CAP)
    start = time.process_time()
    try:
        losses = work()
    except TimeoutError:
        losses = []
    signal.setitimer(signal.ITIMER_PROF, 0)
    return Run(time.process_time() - start, losses)


def scikit_learn(case: Case) -> Run:
    """Run LogisticRegressionCV or ElasticNetCV, on standardised features."""

    def work() -> list[float]:
        x, y = case.read()
        test = case.parts == "test"
        x, seen = StandardScaler().fit(x[~test]).transform(x), case.parts[~test]
        names = sorted(set(seen) - {"training"})
        folds = [(np.flatnonzero(seen != name), np.flatnonzero(seen == name)) for name in names]
        if case.regression:
            peer = ElasticNetCV(cv=folds).fit(x[~test], y[~test])
            return list((peer.predict(x[test]) - y[test]) ** 2)
        peer = LogisticRegressionCV(cv=folds, scoring="neg_log_loss", max_iter=1000)
        logs = peer.fit(x[~test], y[~test]).predict_log_proba(x[test])
        return list(-logs[np.arange(test.sum()), y[test]])

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return quickest(lambda: timed(work))


def glmnet(case: Case) -> Run:
    """Run cv.glmnet, and take the λ of least validation loss."""
    reading = quickest(lambda: timed(lambda: [len(case.read())]))
    x, y = case.read()
    family = "gaussian" if case.regression else "binomial" if y.max() == 1 else "multinomial"
    with tempfile.TemporaryDirectory() as folder:
        x.tofile(Path(folder, "x.bin"))
        pd.DataFrame({"y": y, "part": case.parts}).to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "peer.R").write_text(GLMNET)
        # R looks at its own limit only between fits, so the system has one too.
        command = ["prlimit", f"--cpu={CAP + 5}", "Rscript", f"{folder}/peer.R", folder, family]
        command += [str(CAP), str(SHORT)]
        ended = subprocess.run(command, check=False, capture_output=True, text=True)  # noqa: S603
    if ended.returncode < 0 or "CPU time limit" in ended.stderr:
        return Run(CAP, [])
    if ended.returncode != 0:
        raise RuntimeError(ended.stderr)
    seconds, *losses = map(float, ended.stdout.split())
    return Run(reading.seconds + seconds, losses)


def cached(peer: Callable[[Case], Run], case: Case) -> Run:
    """Run a peer, unless it has been run on this split."""
    split = hashlib.sha256(" ".join(case.parts).encode()).hexdigest()[:8]
    path = case.path.with_suffix(f".{peer.__name__}.{split}.json")
    if not path.exists():
        path.write_text(json.dumps(asdict(peer(case))))
    return Run(**json.loads(path.read_text()))


def tune(benchmark: Path, table: Path, out: str) -> Run:
    """Run tune with its defaults, through the Go benchmark that leaves its figures out."""
    command = [str(benchmark), "-test.run=^$", "-test.bench=TuneTable", "-test.benchtime=1x"]
    environment = os.environ | {"GOMAXPROCS": "1", "TABLE": str(table), "OUT": out}
    printed = subprocess.check_output(command, env=environment, text=True)  # noqa: S603
    nanoseconds = re.findall(r"([\d.]+) ns/op", printed)[0]
    losses = pd.read_csv(Path(out, "worst-rows.csv")).sort_values("row")["loss"]
    return Run(float(nanoseconds) / 1e9, list(losses))


def inputs(table: pd.DataFrame, model: dict[str, Any]) -> NDArray[np.float64]:
    """Encode a table of numbers as model.json says."""
    columns = []
    for column in model["columns"]:
        values = table[column["name"]].to_numpy(dtype=float)
        is_missing = np.isin(values, column.get("sentinels", []))
        columns.append(np.where(is_missing, column.get("fill", 0), values))
        if column.get("marks_missing"):
            columns.append(is_missing.astype(float))
    scalings = pd.DataFrame(model["scalings"])
    deviations = scalings["deviation"].replace(0, np.inf).to_numpy()
    return np.asarray((np.column_stack(columns) - scalings["mean"].to_numpy()) / deviations)


def check_optimum(case: Case, model: dict[str, Any]) -> str:
    """Compare the refitted model with where L-BFGS-B gets from zero, within the cap.

    It splits each weight into two positive parts, whose bounds give exact zeros.
    """
    table = pd.read_csv(case.path)[case.parts != "test"]
    x, ours, bias = inputs(table, model), np.array(model["weights"]), np.array(model["bias"])
    l1, l2 = (model["lambda"][name] / len(x) for name in ("l1", "l2"))
    if case.regression:
        y = table[["y"]].to_numpy()
    else:
        y = np.equal.outer(table["y"].to_numpy(dtype=str), model["classes"]).astype(float)

    def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        up, down = point[: 2 * ours.size].reshape(2, *ours.shape)
        scores = x @ (up - down) + point[2 * ours.size :]
        if case.regression:
            loss, slopes = np.mean((scores - y) ** 2), 2 * (scores - y)
        else:
            logs = special.log_softmax(scores, axis=1)
            loss, slopes = -np.sum(y * logs) / len(x), np.exp(logs) - y
        gradient = x.T @ slopes / len(x) + 2 * l2 * (up - down)
        value = loss + l1 * np.sum(up + down) + l2 * np.sum((up - down) ** 2)
        return value, np.concatenate([l1 + gradient, l1 - gradient, slopes.mean(0)], axis=None)

    def stop_in_time(_: object) -> None:
        if time.process_time() > deadline:
            raise StopIteration

    deadline = time.process_time() + CHECK_CAP
    bounds = [(0, None)] * (2 * ours.size) + [(None, None)] * bias.size
    options = {"ftol": 0, "gtol": 0, "maxiter": 10**6, "maxfun": 10**6}
    with threadpool_limits(1):
        theirs = optimize.minimize(
            objective,
            np.zeros(len(bounds)),
            jac=True,
            bounds=bounds,
            options=options,
            callback=stop_in_time,
        )
    value, _ = objective(np.concatenate([ours.clip(0), (-ours).clip(0), bias], axis=None))
    up, down = theirs.x[: 2 * ours.size].reshape(2, *ours.shape)
    differing = np.sum((ours == 0) != (up == down))
    ending = ", stopped" if time.process_time() > deadline else ""
    return f"{value / theirs.fun - 1:+.0e}, {differing} of {np.sum(ours == 0)}{ending}"


def compare(name: str, benchmark: Path, cache: Path, *, check: bool) -> dict[str, float]:
    """Print a table's row, and return its ratios to the peers."""
    path = cache.resolve() / f"{name}.csv"
    if not path.exists():
        peer_tables.numeric(name).to_csv(path, index=False, float_format="%.10g")
    with tempfile.TemporaryDirectory() as out:
        ours = quickest(lambda: tune(benchmark, path, out))
        parts = pd.read_csv(Path(out, "split.csv"))["part"].to_numpy(dtype=str)
        model = json.loads(Path(out, "model.json").read_text())
    case = Case(path, name in peer_tables.REGRESSION, parts)
    peers = {"scikit-learn": cached(scikit_learn, case), "glmnet": cached(glmnet, case)}

    means = {peer: float(np.mean(run.losses)) for peer, run in peers.items() if run.losses}
    ratios = {f"loss / {peer}": float(np.mean(ours.losses)) / mean for peer, mean in means.items()}
    kind = "regression" if case.regression else "classification"
    speed = ours.seconds / min(run.seconds for run in peers.values())
    excess = "none finished"
    if means:
        better = min(means, key=lambda peer: means[peer])
        ratio = ratios["loss / the better peer"] = ratios[f"loss / {better}"]
        error = stats.sem(np.subtract(ours.losses, peers[better].losses)) / means[better]
        excess = f"{ratio:.3f} ± {error:.3f}"

    x, y = case.read()
    runs = [ours, *peers.values()]
    cells = [name, f"{len(x):,}", f"{x.shape[1]:,}", "" if case.regression else str(y.max() + 1)]
    cells += [", ".join(f"{np.mean(r.losses):.4g}" if r.losses else "none" for r in runs), excess]
    cells += [", ".join(f"{r.seconds:.3g}" if r.losses else f"over {CAP}" for r in runs)]
    cells += [f"{speed:.2f}", check_optimum(case, model) if check else ""]
    print("|", " | ".join(cells), "|", flush=True)
    return ratios | {f"time / the faster peer, {kind}": speed}


def main() -> None:
    """Print a row for each table, and geometric means with 95% intervals over the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="development, report, or names of tables")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for tables and peers")
    parser.add_argument("--check", action="store_true", help="also check that it is the optimum")
    args = parser.parse_args()
    groups = {"development": peer_tables.DEVELOPMENT, "report": peer_tables.REPORT}
    names = [name for asked in args.tables for name in groups.get(asked, [asked])]

    args.cache.mkdir(parents=True, exist_ok=True)
    benchmark = args.cache.resolve() / "commands.test"
    build = ["go", "test", "-c", "-o", str(benchmark), "./commands"]
    subprocess.run(build, check=True, cwd=Path(__file__).parent.parent)  # noqa: S603

    print("Losses and seconds are those of tune, scikit-learn and glmnet.")
    print("| Table | Rows | Columns | Classes | Test losses | Ratio | Seconds | Ratio | Optimum |")
    ratios = pd.DataFrame(compare(name, benchmark, args.cache, check=args.check) for name in names)
    for title in sorted(ratios.columns):
        logs = np.log(ratios[title].dropna())
        middle, reach = logs.mean(), stats.t.ppf(0.975, len(logs) - 1) * logs.sem()
        low, mean, high = np.exp([middle - reach, middle, middle + reach])
        print(f"{title}: {mean:.3f} ({low:.3f} to {high:.3f}) on {len(logs)} tables")


if __name__ == "__main__":
    main()
