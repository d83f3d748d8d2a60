"""Campaigns decide what a rig is given, check what it answers, and store what it records."""
