"""The assessments: each turns a capture or a firmware into a verdict with its evidence."""
