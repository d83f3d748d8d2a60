"""Tools for power traces."""
