from collections.abc import Callable

import pytest
import torch
from torch.nn import functional

import tunereg
from support import assert_valid_features, generate_strengths
from tunereg.torch import l1, l2, loss, observe

torch.manual_seed(0)
torch.set_num_threads(1)
X = torch.randn(50, 8)
Y = (X[:, :3] + torch.randn(50, 3)).argmax(dim=1)
BATCHES = [(X[:35], Y[:35]), (X[35:], Y[35:])]
CLASS_WEIGHTS = torch.tensor([1.0, 5.0, 20.0])
CRITERION = torch.nn.CrossEntropyLoss()


def fit_model(make_optimizer: Callable, l1_strength: float = 0) -> tuple:
    torch.manual_seed(0)
    model = torch.nn.Linear(8, 3)
    optimizer = make_optimizer(model)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200)
    for _ in range(200):
        optimizer.zero_grad()
        (CRITERION(model(X), Y) + l1_strength * l1(model)).backward()
        optimizer.step()
        schedule.step()
    return model, CRITERION, BATCHES, optimizer


def bind_adam(weights: float, biases: float) -> Callable:
    def create_optimizer(model: torch.nn.Linear) -> torch.optim.Adam:
        groups = [
            {"params": [model.weight], "weight_decay": weights},
            {"params": [model.bias], "weight_decay": biases},
        ]
        return torch.optim.Adam(groups, lr=0.1)

    return create_optimizer


def bind_sgd(decay: float) -> Callable:
    return lambda model: torch.optim.SGD(model.parameters(), 0.3, 0.8, weight_decay=decay)


@pytest.mark.parametrize(
    ("optimizer", "names"),
    [(bind_sgd, "a"), (lambda a: bind_adam(a, 0), "a"), (lambda a: bind_adam(a, 0.3), ["a", None])],
)
def test_training_minimises_loss_plus_decay(optimizer: Callable, names: object) -> None:
    decays = generate_strengths(0.01, 1, 6)
    runs = [({"a": a}, observe(*fit_model(optimizer(a)), weight_decay=names)) for a in decays]
    assert_valid_features(runs)


def test_explicit_penalty_is_its_own_feature() -> None:
    runs = []
    for strength in generate_strengths(0.003, 0.2, 6):
        model, *_ = fit_model(bind_adam(0, 0), strength)
        features = {"a": l1(model).item()}
        observation = {"training_loss": loss(model, CRITERION, BATCHES), "features": features}
        runs.append(({"a": strength}, observation))
    assert_valid_features(runs, tolerance=1e-3)


@pytest.mark.parametrize("decay", [0, 0.1])
def test_decoupled_decay_has_no_feature(decay: float) -> None:
    model = torch.nn.Linear(8, 3)
    groups = [{"params": [model.weight]}, {"params": [model.bias]}]
    optimizer = torch.optim.AdamW(groups, weight_decay=decay)
    observation = observe(model, CRITERION, BATCHES, optimizer, weight_decay="a")
    assert observation == {"training_loss": loss(model, CRITERION, BATCHES), "features": {}}


@pytest.mark.parametrize("decays", [(0.1, 0.2), (0, 0)])
def test_ambiguous_decays_require_name_per_group(decays: tuple[float, float]) -> None:
    model = torch.nn.Linear(8, 3)
    optimizer = bind_adam(*decays)(model)
    with pytest.raises(ValueError, match="weight_decay as a list"):
        observe(model, CRITERION, BATCHES, optimizer, weight_decay="a")
    observation = observe(model, CRITERION, BATCHES, optimizer, weight_decay=["a", None])
    assert observation["features"] == {"a": l2([model.weight]).item()}


def test_zero_decay_of_single_group_has_feature() -> None:
    model = torch.nn.Linear(8, 3)
    observation = observe(model, CRITERION, BATCHES, bind_sgd(0)(model), weight_decay="a")
    assert observation["features"] == {"a": l2(model).item()}


@pytest.mark.parametrize("batch_size", [1, 7, 50])
@pytest.mark.parametrize(
    "criterion",
    [
        torch.nn.CrossEntropyLoss(CLASS_WEIGHTS),
        torch.nn.CrossEntropyLoss(CLASS_WEIGHTS, label_smoothing=0.1),
        torch.nn.CrossEntropyLoss(ignore_index=1),
        torch.nn.NLLLoss(CLASS_WEIGHTS),
        torch.nn.MultiMarginLoss(weight=CLASS_WEIGHTS),
        lambda outputs, y: functional.cross_entropy(outputs, y, CLASS_WEIGHTS),
        lambda outputs, y: functional.cross_entropy(outputs, torch.eye(3)[y], CLASS_WEIGHTS),
    ],
)
def test_loss_is_independent_of_batch_size(criterion: Callable, batch_size: int) -> None:
    model = torch.nn.Linear(8, 3)
    batches = zip(X.split(batch_size), Y.split(batch_size), strict=True)
    assert loss(model, criterion, batches) == pytest.approx(criterion(model(X), Y).item(), rel=1e-5)


def test_loss_uses_eval_mode_and_restores_flags() -> None:
    linear = torch.nn.Linear(8, 3)
    model = torch.nn.Sequential(torch.nn.Dropout(), linear.eval())
    assert loss(model, CRITERION, BATCHES) == pytest.approx(CRITERION(linear(X), Y).item())
    assert [module.training for module in model.modules()] == [True, True, False]
    with pytest.raises(ValueError, match="mean loss"):
        loss(model, torch.nn.CrossEntropyLoss(reduction="sum"), BATCHES)


@pytest.mark.filterwarnings("error")
def test_tensors_are_accepted_as_numbers() -> None:
    tuner = tunereg.Tuner({"l2": "0:1"})
    half = torch.tensor(0.5, requires_grad=True)
    tuner.tell(tuner.ask(), half, half.bfloat16(), {"l2": torch.ones(1)})
    assert (tuner.best.validation_loss, tuner.best.features) == (0.5, {"l2": 1})
    with pytest.raises(TypeError, match="single number"):
        tuner.tell(tuner.ask(), torch.ones(2))
