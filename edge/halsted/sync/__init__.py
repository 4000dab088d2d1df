"""Puts every stream on one clock. Pure functions."""
