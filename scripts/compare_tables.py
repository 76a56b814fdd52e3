"""Compare `tunereg tune --data` on a raw table with a scikit-learn pipeline on the same split.

The pipeline imputes medians, marks missing cells, standardises numbers and one-hot codes the
rest. It gets the same folds, and two tries: with every column, and without those that tune left
out. The try with the lower test loss counts.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNetCV, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def peer_losses(
    table: pd.DataFrame, label: str, parts: npt.NDArray[np.str_], *, regression: bool
) -> npt.NDArray[np.float64]:
    """Return the pipeline's loss on each test row."""
    features = table.drop(columns=label)
    numbers = list(features.select_dtypes("number").columns)
    others = [name for name in features.columns if name not in numbers]
    features[others] = features[others].astype(str)
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
            numbers,
        ),
        (OneHotEncoder(handle_unknown="ignore"), others),
    )
    test = parts == "test"
    seen = ~test & (parts != "unlabelled")
    names = sorted(set(parts[seen]) - {"training"})
    folds = [(np.flatnonzero(parts[seen] != n), np.flatnonzero(parts[seen] == n)) for n in names]

    if regression:
        y = table[label].to_numpy(float)
        linear = ElasticNetCV(cv=folds, l1_ratio=[0.1, 0.5, 1], eps=1e-5)
        model = make_pipeline(encoder, linear).fit(features[seen], y[seen])
        return np.asarray((model.predict(features[test]) - y[test]) ** 2)
    y = pd.factorize(table[label])[0]
    linear = LogisticRegressionCV(cv=folds, scoring="neg_log_loss", max_iter=1000)
    model = make_pipeline(encoder, linear).fit(features[seen], y[seen])
    return np.asarray(-model.predict_log_proba(features[test])[np.arange(test.sum()), y[test]])


def main() -> None:
    """Print a row of the table in docs/tables.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a CSV file")
    parser.add_argument("label")
    parser.add_argument("--ignore", nargs="*", default=[], help="columns that leak the label")
    parser.add_argument("--tunereg", default="bin/tunereg")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as out:
        command = [args.tunereg, "tune", "--json", "--out", out]
        command += ["--data", str(args.data), "--label", args.label, "--split", "random"]
        command += [f"--ignore={name}" for name in args.ignore]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout  # noqa: S603
        parts = pd.read_csv(Path(out, "split.csv"))["part"].to_numpy(str)
        ours = pd.read_csv(Path(out, "worst-rows.csv")).sort_values("row")["loss"].to_numpy()
    summary = json.loads(printed)

    table = pd.read_csv(args.data, na_values="?").drop(columns=args.ignore)
    left_out = [c["name"] for c in summary["columns"] if c["kind"] not in {"numbers", "categories"}]
    tables = [table, table.drop(columns=left_out)] if left_out else [table]
    regression = summary["task"] == "regression"
    with warnings.catch_warnings(action="ignore"):
        tries = [
            peer_losses(columns, args.label, parts, regression=regression) for columns in tables
        ]
    theirs = min(tries, key=np.mean)

    difference = 100 * (ours - theirs) / theirs.mean()
    error = difference.std(ddof=1) / np.sqrt(len(difference))
    guessing = summary["baseline"]["loss"]
    print(
        f"| `{args.data.name}` | `{args.label}` | {len(table):,} | {guessing:.4g} "
        f"| {ours.mean():.4g} | {theirs.mean():.4g} | {difference.mean():+.1f}% ± {error:.1f}% |"
    )


if __name__ == "__main__":
    main()
