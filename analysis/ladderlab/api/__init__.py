"""The typed functions behind the commands, which `ladderlab` exports."""
