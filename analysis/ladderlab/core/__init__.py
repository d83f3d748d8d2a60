"""What every other part shares: errors, files, schemas, plots, and the type of an operation."""
