"""Writes a recording's folder, and reads it back as a Trial."""
