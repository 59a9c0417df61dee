"""Benchmarks. `python -m benchmarks --help` lists them, and docs/performance.md has the method.

`workloads/` makes the inputs, the suites in `cpu/` and `gpu/` say which calls compete on them, and
`harness/` times those calls and reports.
"""
