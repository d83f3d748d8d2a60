"""Fault campaigns on the simulator: one skipped instruction or one flipped bit in each run.

The shares say how a countermeasure fares against faults at random, and the aimed skips whether an attacker
who can choose the cycle gets a wrong output. Neither bounds what one gets who strikes twice.
"""
