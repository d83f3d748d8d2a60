"""Attacks that skip one instruction in each run, aimed by time. `bench.py` has all that they are given."""
