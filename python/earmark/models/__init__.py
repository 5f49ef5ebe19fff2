"""Gaussian mixtures and hidden Markov models."""
