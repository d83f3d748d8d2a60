"""The cycle-level simulator, as a rig and as a tool for looking inside a run."""
