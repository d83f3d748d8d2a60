"""A simulated board behind the interface of a `chipwhisperer` scope."""
