"""Plots and pages to look at."""
