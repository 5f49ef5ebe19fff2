"""Estimators with the interfaces of hmmlearn and scikit-learn, over earmark's models."""

from earmark.estimators.gaussian_hmm import GaussianHMM
from earmark.estimators.gmm_hmm import GMMHMM
from earmark.estimators.mixture import GaussianMixture
from earmark.estimators.monitor import ConvergenceMonitor

__all__ = ["GMMHMM", "ConvergenceMonitor", "GaussianHMM", "GaussianMixture"]
