"""Finds the suites, times their calls, and saves, prints and compares the results."""
