"""The loss and the features of a PyTorch model.

The `weight_decay` of SGD, Adam and similar optimizers adds λ·w to the gradient, so they
minimise mean loss + λ·‖w‖²/2. That of AdamW shrinks the weights outside the gradient, which
minimises no such sum: it has no feature.
"""

from typing import Any, override
lazy from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from tunereg._observation import Observation, Penalty, build_observation

__all__ = ["l1", "l2", "loss", "observe"]

type Criterion = Callable[[Any, Any], torch.Tensor]
type Batches = Iterable[Sequence[Any]]

# Matched by class name, to include other libraries' implementations.
_DECOUPLED_OPTIMIZERS = {"AdamW", "Adafactor", "Muon"}


def l1(weights: torch.nn.Module | Iterable[torch.Tensor]) -> torch.Tensor:
    """Return ‖w‖₁, to add to the loss times its λ, and to report as its feature."""
    return torch.stack([w.abs().sum() for w in _list_trainable(weights)]).sum()


def l2(weights: torch.nn.Module | Iterable[torch.Tensor]) -> torch.Tensor:
    """Return ‖w‖²/2, to add to the loss times its λ, and to report as its feature."""
    return torch.stack([w.float().square().sum() for w in _list_trainable(weights)]).sum() / 2


class _DenominatorRecorder(TorchFunctionMode):
    """Records the denominator of a batch's mean loss.

    On class indices, cross_entropy and nll_loss divide by the total class weight of the
    targets that are not ignored. A mode sees these calls inside any module or closure.
    """

    def __init__(self, batch_size: int) -> None:
        super().__init__()
        self.denominator: float = batch_size

    @override
    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if func in (functional.cross_entropy, functional.nll_loss):
            targets, weight = args[1], kwargs["weight"]
            if kwargs["reduction"] == "mean" and not targets.is_floating_point():
                labels = targets[targets != kwargs["ignore_index"]].long()
                self.denominator = len(labels) if weight is None else weight[labels].sum().item()
        return func(*args, **kwargs)


def loss(model: torch.nn.Module, criterion: Criterion, batches: Batches) -> float:
    """Return the criterion's value on all examples together, in evaluation mode.

    Args:
        model: Takes a batch's inputs, which are moved to its device. It is left unchanged.
        criterion: Returns the mean loss of a batch, from the model's output and the targets.
        batches: Pairs of inputs and targets, such as a DataLoader or [(x, y)].

    """
    if getattr(criterion, "reduction", "mean") not in ("mean", "batchmean"):
        message = 'criterion must return the mean loss of a batch: use reduction="mean"'
        raise ValueError(message)
    device = next(model.parameters()).device
    training_flags = {module: module.training for module in model.modules()}
    total_loss = total_weight = 0.0
    try:
        model.eval()
        with torch.no_grad():
            for inputs, targets in batches:
                outputs = model(inputs.to(device))
                with _DenominatorRecorder(len(targets)) as recorder:
                    mean_loss = criterion(outputs, targets.to(device))
                if recorder.denominator > 0:  # otherwise mean_loss is NaN
                    total_loss += mean_loss.item() * recorder.denominator
                    total_weight += recorder.denominator
    finally:
        for module, is_training in training_flags.items():
            module.training = is_training
    if total_weight == 0:
        message = "batches has no examples: an iterator is exhausted after one pass"
        raise ValueError(message)
    return total_loss / total_weight


def observe(
    model: torch.nn.Module,
    criterion: Criterion,
    batches: Batches,
    optimizer: torch.optim.Optimizer,
    *,
    weight_decay: str | Sequence[str | None],
) -> Observation:
    """Measure a model on its training data.

    Args:
        model: As for `loss`.
        criterion: As for `loss`.
        batches: The training data.
        optimizer: The optimizer that trained the model. A decoupled decay has no feature.
        weight_decay: The name of the parameter whose value is the decay of every group that
            has one. Or a name for each of the optimizer's groups, and None where it is fixed.

    """
    groups = optimizer.param_groups
    penalized = {i: group for i, group in enumerate(groups) if _has_l2_term(optimizer, group)}
    if isinstance(weight_decay, str):
        _check_single_decay([group["weight_decay"] for group in penalized.values()])
        names: Sequence[str | None] = [
            weight_decay if group["weight_decay"] or len(penalized) == 1 else None
            for group in groups
        ]
    else:
        names = weight_decay
    if len(names) != len(groups):
        message = f"weight_decay has {len(names)} names for the optimizer's {len(groups)} groups"
        raise ValueError(message)
    with torch.no_grad():
        penalties = [
            Penalty(names[i], group["weight_decay"], l2(group["params"]).item())
            for i, group in penalized.items()
        ]
    return build_observation(loss(model, criterion, batches), penalties)


def _list_trainable(weights: torch.nn.Module | Iterable[torch.Tensor]) -> list[torch.Tensor]:
    tensors = weights.parameters() if isinstance(weights, torch.nn.Module) else weights
    return [w for w in tensors if w.requires_grad]


def _has_l2_term(optimizer: torch.optim.Optimizer, group: Mapping[str, Any]) -> bool:
    class_names = {base.__name__ for base in type(optimizer).__mro__}
    if class_names & _DECOUPLED_OPTIMIZERS or group.get("decoupled_weight_decay"):
        return False
    return bool(_list_trainable(group["params"]))


def _check_single_decay(decays: Sequence[float]) -> None:
    """Reject decays that do not identify the tuned groups: several values, or all 0."""
    if len(decays) > 1 and len(set(decays) - {0}) != 1:
        message = (
            f"the optimizer's groups have the decays {decays}, which do not show the tuned ones: "
            'pass weight_decay as a list with a name or None for each group, as in ["l2", None]'
        )
        raise ValueError(message)
