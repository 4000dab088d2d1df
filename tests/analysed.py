"""Runs a whole video through the analyser."""

import numpy as np

from halsted.features.vision.analyser import Analyser


def analysed(frames, times_s=None, rate_hz=30):
    """All its points, and all its frame statistics."""
    times_s = np.arange(len(frames)) / rate_hz if times_s is None else times_s
    analyser = Analyser(rate_hz)
    rows = [analyser.push(round(time_s * 1e9), frame) for time_s, frame in zip(times_s, frames, strict=True)]
    points, stats = zip(*rows, analyser.finish(), strict=True)
    return np.concatenate(points), np.concatenate(stats)
