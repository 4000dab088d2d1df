"""The station on its broker."""
