"""A side-channel testbed for X25519 on microcontrollers."""

__version__ = "0.1.0"
