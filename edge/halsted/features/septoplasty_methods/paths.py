"""The tool's motion in the frame that a classifier asks for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from halsted.features.septoplasty import RATE_HZ, Segment, Track, smooth
from halsted.features.septoplasty.segments import SIDES
from halsted.trial import Floats

Frame = Literal["septal", "world"]


@dataclass(frozen=True)
class View:
    frame: Frame = "septal"
    paper: bool = False

    def tip_mm(self, segment: Segment) -> Floats:
        return self._mirrored(self._track(segment).tip_mm, segment)

    def smooth_mm(self, segment: Segment) -> Floats:
        return smooth(self.tip_mm(segment), RATE_HZ)

    def direction(self, segment: Segment) -> Floats:
        return self._mirrored(self._track(segment).direction, segment)

    def _track(self, segment: Segment) -> Track:
        return segment.world if self.frame == "world" else segment.septal

    def _mirrored(self, vectors: Floats, segment: Segment) -> Floats:
        """The same movement should read the same on either side of the septum."""
        if self.paper or self.frame == "world":
            return vectors
        return np.asarray(vectors * np.array([1.0, 1.0, SIDES[segment.side]]))
