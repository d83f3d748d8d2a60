"""A board on a ChipWhisperer scope, through the `chipwhisperer` package. See docs/hardware.md."""
