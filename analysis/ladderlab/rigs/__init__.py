"""Rigs run firmware and record its power: a simulator, or a board on a scope."""
