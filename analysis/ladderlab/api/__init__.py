"""The public functions. Each builds a `Setup` from its keywords and calls down; none holds logic."""
