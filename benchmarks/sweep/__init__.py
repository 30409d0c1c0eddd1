"""The cases of bench_sweep.py, one module a topic, each with a list `CASES`.

Peers that are not dependencies of the library are imported where they run.
"""
