"""The constant-time check: cycle counts that are measured, and secrets that are traced.

Counting cycles misses a branch whose sides take equal time, and a table that is indexed by a secret. Tracing
finds those, but only in the simulator and on the paths that its runs take. Constant time needs both.
"""
