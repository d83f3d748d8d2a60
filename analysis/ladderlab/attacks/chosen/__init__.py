"""Attacks that choose the victim's points, and see its traces or its outputs."""
