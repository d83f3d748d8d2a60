"""`cw calibrate` fits a power model, and the cycles that a board really takes, to its traces."""
