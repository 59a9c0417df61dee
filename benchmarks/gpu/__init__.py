"""The suites named gpu_*."""
