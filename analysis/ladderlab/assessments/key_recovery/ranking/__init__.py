"""The judge of an attack that gives every key a likelihood. It ranks the true key, which needs the secret."""
