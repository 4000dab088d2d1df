"""The area of a convex hull that grows a point at a time."""

from bisect import bisect_left

Point = tuple[float, float]


class Hull:
    def __init__(self) -> None:
        # The upper half of a hull is the lower half of the same points turned by half a turn.
        self._lower: list[Point] = []
        self._upper: list[Point] = []

    def add(self, x: float, y: float) -> float:
        """The area gained, which is exactly 0 for a point inside."""
        return max(0.0, _add_below(self._lower, (x, y)) + _add_below(self._upper, (-x, -y)))


def _add_below(chain: list[Point], point: Point) -> float:
    """Keeps `chain` convex and sorted. Returns the change in the area that it sweeps about the origin."""
    at = bisect_left(chain, point)
    origin = (0.0, 0.0)
    if not chain:
        gained = 0.0
    elif at == len(chain):
        gained = _area(origin, chain[-1], point)
    elif at == 0:
        gained = _area(origin, point, chain[0])
        if point == chain[0]:
            return 0.0
    elif (gained := _area(chain[at - 1], point, chain[at])) <= 0:
        return 0.0
    chain.insert(at, point)
    while at + 2 < len(chain) and (dent := _area(point, chain[at + 1], chain[at + 2])) <= 0:
        gained -= dent
        del chain[at + 1]
    while at >= 2 and (dent := _area(chain[at - 2], chain[at - 1], point)) <= 0:
        gained -= dent
        at -= 1
        del chain[at]
    return gained


def _area(a: Point, b: Point, c: Point) -> float:
    """Of a triangle: positive if its corners run anticlockwise."""
    return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2
