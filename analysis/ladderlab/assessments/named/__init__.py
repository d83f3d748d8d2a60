"""Tests of a named value: traces are sorted by the swap that was executed, or by a byte of the key.

A fixed-against-random test cannot see a blinded ladder's swaps, since they are random in both of its groups.
These tests know each run's secrets, so they judge firmware and are no attacks. See docs/named-values.md.
"""
