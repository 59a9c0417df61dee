"""Inputs, models and checks of results, for the suites."""
