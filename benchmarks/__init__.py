"""The figures in docs/benchmark.md. `nox -s bench` runs them."""
