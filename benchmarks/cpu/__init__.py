"""The suites named cpu_*. Each runs on one thread, unless it says otherwise."""
