"""What the attacks share: the blind view, the steps of a trace, the key search and the result."""
