"""What the attacks share: the blind view, the clone, the shape of a guess and the key search."""
