"""Users' own code: sources linked into our harness, or a function in another toolchain's image."""
