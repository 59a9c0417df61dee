"""`fuse`: other libraries' pipelines, translated into `preprocess` and `patchify`."""
