"""Metrics over a data set, with intervals and plots."""
