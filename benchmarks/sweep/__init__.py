"""The cases of bench_sweep.py, one module a topic, each with a list `CASES`.

A case's title gives the public names that it times in backticks; tests/test_sweep.py checks that
none is left out. Peers that are not dependencies of the library are imported where they run.
"""
