"""The `cw` command: arguments and printing, nothing else."""
