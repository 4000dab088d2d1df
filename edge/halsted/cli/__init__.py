"""The `halsted` command."""
