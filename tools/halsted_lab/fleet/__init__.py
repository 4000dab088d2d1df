"""Many stations, from a workstation: collecting what they record, and sending them models."""
