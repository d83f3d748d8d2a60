"""This package drives a board on a ChipWhisperer scope, through `chipwhisperer`. See docs/hardware.md."""
