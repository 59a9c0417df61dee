"""Augmentations: what a plan holds of them, and how a library's own code comes to record them."""
