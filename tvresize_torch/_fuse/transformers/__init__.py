"""Hugging Face processors. Nothing imports this package until `fuse` is given one.

A processor's own code runs, on stand-ins that hold plans in place of pixels. So its sizes, options
and extra outputs are its own, and no list of classes has to follow transformers' releases. Whatever
a stand-in cannot record raises, and the call then starts again on the real images.
"""
