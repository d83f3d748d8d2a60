"""Fault campaigns on a board: a sweep finds a glitch that works, and that one strikes at random times."""
