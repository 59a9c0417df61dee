"""Hugging Face processors. Nothing imports this package until `fuse` is given one.

A processor's own code runs, once, on handles: deferred images that pass for tensors or arrays. So
its sizes, options and extra outputs are its own, and no list of classes has to follow transformers'
releases. Only transformers' code holds these handles. A program's methods get real images.
"""
