"""Each camera runs in a process of its own, which captures, encodes and analyses.

The station's process does the writing, so a camera that hangs and is killed takes nothing recorded with it.
"""
