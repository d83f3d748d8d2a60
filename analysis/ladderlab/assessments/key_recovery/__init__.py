"""The judge of the attacks.

It hands each a blind view, and it alone reads a capture's secrets to score them.
"""
