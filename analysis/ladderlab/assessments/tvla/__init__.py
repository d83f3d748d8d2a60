"""Test vector leakage assessment: Welch's t between a fixed and a random group, sample by sample.

Order 1 compares the groups' means. Order 2 compares their variances, one sample at a time, so it
does not see a secret that is split between two moments in time. A t-test finds that the groups
differ, not that a key can be had; and it finds nothing about traces that were not taken.
"""
