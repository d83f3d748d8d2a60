"""Users' own X25519: sources linked into our harness, or a function in another toolchain's image."""
