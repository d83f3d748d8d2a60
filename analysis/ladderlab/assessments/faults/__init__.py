"""Fault campaigns on the simulator: one skipped instruction or one flipped bit in each run.

The shares say how a countermeasure fares against faults at random. They do not bound what an attacker gets
who aims, or who strikes twice.
"""
