"""What `cpa`, `template` and `correlation` share: predicting a step from the point and earlier bits."""
