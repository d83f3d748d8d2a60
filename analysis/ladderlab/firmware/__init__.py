"""Targets and variants, how they are built, and how the host talks to the result."""
