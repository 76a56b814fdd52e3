"""Tune regularization in few trainings.

All tuning is done by a small Go program that ships with this package. The modules
`tunereg.optuna`, `tunereg.sklearn`, `tunereg.torch` and `tunereg.xgboost` require the
libraries of the same names, and must be imported explicitly.
"""

from tunereg._journal import TrialFileError
from tunereg._learn import Learned, learn
from tunereg._notes import Note
from tunereg._observation import Observation
from tunereg._online import OnlineTuner
from tunereg._trial import Trial
from tunereg._tuner import StaleTrialsError, Tuner

__all__ = [
    "Learned",
    "Note",
    "Observation",
    "OnlineTuner",
    "StaleTrialsError",
    "Trial",
    "TrialFileError",
    "Tuner",
    "learn",
]
