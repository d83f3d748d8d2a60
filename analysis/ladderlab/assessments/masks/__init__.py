"""Whether a firmware's masks are fresh in each call, and have enough entropy. docs/masks.md explains it."""
