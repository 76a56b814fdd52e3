"""Tune both strengths of scikit-learn's ElasticNet, by ask and tell."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import train_test_split

import tunereg
from tunereg.sklearn import loss, observe

x, x_valid, y, y_valid = train_test_split(*load_diabetes(return_X_y=True), random_state=0)

tuner = tunereg.Tuner({"l1": "1e-4:1:log", "l2": "1e-6:1:log"})
for _ in range(12):
    trial = tuner.ask()
    l1, l2 = trial.params["l1"], trial.params["l2"]
    model = ElasticNet(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), max_iter=100_000).fit(x, y)
    tuner.tell(trial, loss(model, x_valid, y_valid), **observe(model, x, y, l1="l1", l2="l2"))
print(tuner.best)
