"""What is added to a divisor so that constant samples give 0 and not NaN. Neither size is critical."""

EPSILON = 1e-9
"""This is far below the variance or the norm of any 16-bit samples that vary."""
TINY = 1e-20
"""This serves for divisors that may rightly be small. A float32 still holds it."""
