"""The simulator's subcommands."""
