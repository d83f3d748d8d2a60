"""The assessments: each turns a firmware or a capture into a `Result`.

A module here that lists some in `ASSESSMENTS` is found by itself, and so is the `assessment.py` of a package.
"""
