"""Tune the weight decay and the learning rate of a small PyTorch network, by ask and tell."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import tunereg
from tunereg.torch import loss, observe

pixels, labels = load_digits(return_X_y=True)
parts = train_test_split((pixels / 16).astype("float32"), labels, random_state=0)
x, x_valid, y, y_valid = map(torch.from_numpy, parts)
criterion = nn.CrossEntropyLoss()

tuner = tunereg.Tuner({"weight_decay": "1e-6:0.1:log", "lr": "1e-3:0.1:log"})
for _ in range(10):
    trial = tuner.ask()
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    optimizer = torch.optim.Adam(model.parameters(), **trial.params)
    for _ in range(300):
        optimizer.zero_grad()
        criterion(model(x), y).backward()
        optimizer.step()
    observation = observe(model, criterion, [(x, y)], optimizer, weight_decay="weight_decay")
    tuner.tell(trial, loss(model, criterion, [(x_valid, y_valid)]), **observation)
print(tuner.best)
