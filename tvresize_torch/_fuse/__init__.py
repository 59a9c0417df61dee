"""`fuse`: other libraries' pipelines, run on deferred images. Start at `deferred.py`."""
