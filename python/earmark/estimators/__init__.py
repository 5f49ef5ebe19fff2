"""Estimators with the interfaces of hmmlearn and scikit-learn, over earmark's models."""

from earmark.estimators.hmm import GMMHMM, GaussianHMM
from earmark.estimators.mixture import GaussianMixture
from earmark.estimators.monitor import ConvergenceMonitor

__all__ = ["GMMHMM", "ConvergenceMonitor", "GaussianHMM", "GaussianMixture"]
