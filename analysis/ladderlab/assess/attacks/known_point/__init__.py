"""What `cpa`, `template` and `correlation` share: they predict a step from the point and the bits before it."""
