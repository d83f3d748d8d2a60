"""The judge of the attacks on chosen points. It builds their devices, and alone has the key."""
