"""Scoring models and other tools against a data set."""
