"""`cw evaluate`: every assessment on every firmware, as one matrix with its evidence."""
