"""Train scikit-learn's LogisticRegression for tunereg tune.

It minimises mean loss + alpha·‖w‖²/(2n), so the feature is ‖w‖²/(2n).
"""

import json
import sys

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


def main(l2: float) -> None:
    """Train at one λ and print the observation."""
    x, x_valid, y, y_valid = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    scaler = StandardScaler().fit(x)
    x, x_valid = scaler.transform(x), scaler.transform(x_valid)
    model = LogisticRegression(alpha=l2, max_iter=10_000, tol=1e-8).fit(x, y)
    observation = {
        "validation_loss": log_loss(y_valid, model.predict_proba(x_valid)),
        "training_loss": log_loss(y, model.predict_proba(x)),
        "features": {"l2": float((model.coef_**2).sum()) / (2 * len(y))},
    }
    print(json.dumps(observation))


if __name__ == "__main__":
    main(float(sys.argv[1]))
