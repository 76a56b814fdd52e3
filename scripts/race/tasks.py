"""The outside tasks of the race: each a family of trainers, a real table and a search space.

Both halves were fixed before any of their results was seen. The development half may shape a
tuner. The report half must not, and shares no table with it.
"""

from dataclasses import dataclass
from typing import Literal

lazy from race.fit import Settings


@dataclass(frozen=True)
class Task:
    """One thing to tune."""

    # The module that trains.
    family: Literal["trees", "networks", "regressions"]
    # A key of data.TABLES, and the most rows of it to train on.
    table: str
    rows: int
    # The settings that are not tuned.
    fixed: Settings
    # The range of each that is, as `tunereg tune --param` takes it.
    space: dict[str, str]
    # Whether the seed of a training depends on its parameters.
    noisy: bool = False

    @property
    def name(self) -> str:
        """Give the name by which tunereg knows the task."""
        return f"{self.family}-{self.table.lower()}"


def each(names: str, span: str) -> dict[str, str]:
    """Give several parameters the same range."""
    return dict.fromkeys(names.split(), span)


ADAM = {"optimizer": "adam", "activation": "relu"}

DEVELOPMENT = [
    Task(
        family="trees",
        table="spambase",
        rows=500,
        fixed={"rounds": 30, "eta": 0.4, "max_depth": 6},
        space=each("reg_lambda reg_alpha gamma", "1e-3:100:log"),
    ),
    Task(
        family="trees",
        table="compactiv",
        rows=400,
        fixed={"rounds": 30},
        space=each("reg_lambda reg_alpha", "1e-4:100:log")
        | {"eta": "0.02:1:log", "max_depth": "2:8:int"},
    ),
    Task(
        family="trees",
        table="OJ",
        rows=500,
        fixed={"rounds": 40, "max_depth": 6, "max_leaves": 12},
        space=each("reg_lambda gamma", "1e-3:1000:log")
        | {"eta": "0.01:1:log", "subsample": "0.4:1", "grow_policy": "depthwise,lossguide"},
        noisy=True,
    ),
    Task(
        family="networks",
        table="vehicle",
        rows=400,
        fixed=ADAM | {"depth": 2, "width": 32, "rate": 0.02, "steps": 60, "batch": 200},
        space=each("l2_1 l2_2 l2_3", "1e-6:1:log"),
    ),
    Task(
        family="networks",
        table="splice",
        rows=400,
        fixed=ADAM | {"depth": 1, "width": 16, "rate": 0.01, "steps": 60, "batch": 100},
        space=each("l1_1 l1_2 l2_1 l2_2", "1e-7:0.1:log"),
    ),
    Task(
        family="networks",
        table="movement_libras",
        rows=180,
        fixed={"optimizer": "adam", "depth": 1, "width": 48, "steps": 60, "batch": 64},
        space=each("l2_1 l2_2", "1e-6:1:log")
        | {"rate": "1e-4:0.3:log", "dropout": "0:0.7", "activation": "relu,tanh,gelu"},
        noisy=True,
    ),
    Task(
        family="regressions",
        table="Caravan",
        rows=1000,
        fixed={"basis": "blocks", "blocks": 5},
        space=each("l2_1 l2_2 l2_3 l2_4 l2_5", "1e-5:100:log"),
    ),
    Task(
        family="regressions",
        table="mortgage",
        rows=100,
        fixed={"basis": "additive", "knots": 2, "paired": 12},
        space=each("l1 l2", "1e-6:10:log"),
    ),
    Task(
        family="regressions",
        table="Hitters",
        rows=160,
        fixed={"basis": "additive", "paired": 8},
        space=each("l2_linear l2_hinges l2_pairs", "1e-4:1000:log") | {"knots": "1:6:int"},
    ),
    Task(
        family="regressions",
        table="sonar",
        rows=100,
        fixed={"basis": "radial", "centres": 100},
        space=each("l2_linear l2_kernel", "1e-6:100:log")
        | {"width": "0.1:10:log", "kernel": "gaussian,laplace"},
    ),
]

REPORT = [
    Task(
        family="trees",
        table="ada",
        rows=700,
        fixed={"rounds": 35, "eta": 0.3, "max_depth": 5},
        space=each("reg_lambda reg_alpha gamma", "1e-4:1000:log"),
    ),
    Task(
        family="trees",
        table="College",
        rows=380,
        fixed={"rounds": 35},
        space=each("reg_lambda reg_alpha gamma", "1e-3:100:log")
        | {"eta": "0.01:0.5:log", "max_depth": "1:7:int"},
    ),
    Task(
        family="trees",
        table="Wage",
        rows=800,
        fixed={"rounds": 30, "eta": 0.25, "subsample": 0.7},
        space=each("reg_lambda reg_alpha", "1e-3:1000:log")
        | {"max_depth": "2:10:int", "colsample_bytree": "0.3:1"},
        noisy=True,
    ),
    Task(
        family="networks",
        table="texture",
        rows=250,
        fixed=ADAM | {"depth": 2, "width": 40, "rate": 0.01, "steps": 50, "batch": 128},
        space=each("l2_1 l2_2 l2_3", "1e-7:0.1:log"),
    ),
    Task(
        family="networks",
        table="puma32h",
        rows=800,
        fixed=ADAM | {"depth": 1, "width": 24, "rate": 0.03, "steps": 70, "batch": 256},
        space=each("l1_1 l2_1 l2_2", "1e-6:1:log"),
    ),
    Task(
        family="networks",
        table="sylva",
        rows=600,
        fixed={"activation": "relu", "depth": 1, "steps": 50, "batch": 64},
        space=each("l1_1 l2_1 l2_2", "1e-6:0.1:log")
        | {"rate": "1e-3:0.5:log", "dropout": "0:0.6", "width": "8:48:int"}
        | {"optimizer": "adam,sgd"},
        noisy=True,
    ),
    Task(
        family="regressions",
        table="communities",
        rows=300,
        fixed={"basis": "blocks", "blocks": 6},
        space=each("l2_1 l2_2 l2_3 l2_4 l2_5 l2_6", "1e-4:1000:log"),
    ),
    Task(
        family="regressions",
        table="baseball",
        rows=160,
        fixed={"basis": "additive", "knots": 3, "paired": 10},
        space=each("l1 l2", "1e-5:10:log"),
    ),
    Task(
        family="regressions",
        table="Bikeshare",
        rows=400,
        fixed={"basis": "additive", "paired": 9},
        space=each("l2_linear l2_hinges l2_pairs", "1e-4:1e4:log") | {"knots": "2:12:int"},
    ),
    Task(
        family="regressions",
        table="Carseats",
        rows=200,
        fixed={"basis": "radial", "centres": 150},
        space=each("l2_linear l2_kernel", "1e-7:10:log")
        | {"width": "0.05:20:log", "kernel": "gaussian,laplace,cauchy"},
    ),
]

HALVES = {"development": DEVELOPMENT, "report": REPORT}
