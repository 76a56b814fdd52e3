"""Fully connected networks, by PyTorch, with penalties for each layer."""

from functools import partial
from itertools import pairwise
lazy from collections.abc import Callable

import torch

from race.fit import Fit, Settings
lazy from race.data import Split

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "gelu": torch.nn.GELU}
OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": partial(torch.optim.SGD, momentum=0.9, fused=True),
}


def build(data: Split, settings: Settings) -> torch.nn.Sequential:
    """Give `depth` hidden layers of `width` units."""
    widths = [data.features[0].shape[1]] + [settings["width"]] * settings["depth"]
    network = torch.nn.Sequential()
    for inputs, outputs in pairwise(widths):
        network.append(torch.nn.Linear(inputs, outputs))
        network.append(ACTIVATIONS[settings["activation"]]())
        if settings.get("dropout"):
            network.append(torch.nn.Dropout(settings["dropout"]))
    scores = 1 + int(max(part.max() for part in data.labels)) if data.label == "class" else 1
    return network.append(torch.nn.Linear(widths[-1], scores))


def batch_loss(data: Split, scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Give the loss of fit.mean_loss, with a gradient."""
    if data.label == "class":
        return torch.nn.functional.cross_entropy(scores, labels.long())
    return torch.nn.functional.mse_loss(scores.ravel(), labels) / 2


def train(data: Split, settings: Settings, seed: int) -> Fit:
    """Take `steps` on batches. l2_N multiplies ‖W‖²/2 of layer N, and l1_N its ‖W‖₁."""
    torch.manual_seed(seed)
    network = build(data, settings)
    linear = [layer for layer in network if isinstance(layer, torch.nn.Linear)]
    weights = {number: layer.weight for number, layer in enumerate(linear, start=1)}
    optimizer = OPTIMIZERS[settings["optimizer"]](network.parameters(), lr=settings["rate"])
    parts = [torch.tensor(part, dtype=torch.float32) for part in data.features]
    labels = torch.tensor(data.labels[0], dtype=torch.float32)

    for _ in range(settings["steps"]):
        batch = torch.randperm(data.rows)[: settings["batch"]]
        network.zero_grad()
        torch.autograd.backward(batch_loss(data, network(parts[0][batch]), labels[batch]))
        with torch.no_grad():
            for number, weight in weights.items():
                assert weight.grad is not None  # noqa: S101 - for the type checker
                weight.grad.add_(weight, alpha=settings.get(f"l2_{number}", 0))
                if f"l1_{number}" in settings:
                    weight.grad.add_(weight.sign(), alpha=settings[f"l1_{number}"])
        optimizer.step()

    network.eval()
    with torch.no_grad():
        features = {}
        for number, weight in weights.items():
            features[f"l2_{number}"] = float(weight.square().sum()) / 2
            features[f"l1_{number}"] = float(weight.abs().sum())
        return Fit(scores=[network(part).double().numpy() for part in parts], features=features)
