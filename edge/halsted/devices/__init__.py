"""Drivers. Each has a protocol that does no I/O, and thin transports."""
