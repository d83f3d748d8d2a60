"""The parts of the attack `profiled`: what it learns on a clone, and what it then believes of a key."""
