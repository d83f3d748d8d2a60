"""What firmware computes. Each package here is one operation."""
