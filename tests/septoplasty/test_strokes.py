import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, QhullError

from halsted import features
from halsted.errors import InputError
from halsted.features.septoplasty import SearchGraph, Strokes
from halsted.features.septoplasty.graph import inconsistency, stroke_features
from halsted.features.septoplasty.hull import Hull


def brushing(heights_mm, rate_hz=40):
    """One stroke a second, from the whole second to the half."""
    time_s = np.arange(len(heights_mm) * rate_hz) / rate_hz
    z_mm = np.repeat(heights_mm, rate_hz) * np.sin(np.pi * time_s) ** 2
    return np.column_stack([np.sin(time_s), np.cos(time_s), z_mm])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rate_hz", [20, 40, 100])
def test_strokes_run_from_each_minimum_to_the_next_maximum(sign, rate_hz):
    found = features.find_strokes(brushing([5.0] * 8, rate_hz) * [1, 1, sign], rate_hz)
    assert found / rate_hz == pytest.approx(np.arange(8)[:, None] + [0, 0.5], abs=0.021)


@pytest.mark.parametrize("offset_mm", [-7, -2])
def test_a_misplaced_plane_neither_splits_nor_reverses_strokes(offset_mm):
    heights_mm = np.random.default_rng(0).uniform(3, 9, 40)
    found = features.find_strokes(brushing(heights_mm) + np.array([0, 0, offset_mm]), 40)
    assert found / 40 == pytest.approx(np.arange(40)[:, None] + [0, 0.5], abs=0.06)


def test_no_stroke_crosses_a_gap():
    tip_mm = brushing([5.0] * 4)
    tip_mm[42:70] = np.nan
    assert features.find_strokes(tip_mm, 40).tolist() == [[0, 20], [80, 100], [120, 140]]


@pytest.mark.parametrize(
    "tip_mm",
    [
        np.empty((0, 3)),
        np.ones((1, 3)),
        np.zeros((400, 3)),
        np.random.default_rng(0).normal(0, 0.5, (2400, 3)),
        brushing([5.0] * 4) + np.array([200, 0, 0]),
        brushing([60.0] * 4),
        brushing([5.0] * 4, 400),
    ],
    ids=["empty", "one", "still", "noise", "far", "long", "slow"],
)
def test_other_motion_has_no_strokes(tip_mm):
    assert features.find_strokes(tip_mm, 40).shape == (0, 2)


@pytest.mark.parametrize(("shape", "rate_hz"), [((3, 50), 40), ((50,), 40), ((50, 3), 0), ((50, 3), np.nan)])
def test_bad_arguments_are_refused(shape, rate_hz):
    with pytest.raises(InputError, match="must"):
        features.find_strokes(np.zeros(shape), rate_hz)


def qhull_area(points):
    try:
        return ConvexHull(points).volume
    except QhullError:  # too few, or in a line
        return 0.0


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(-4, 4)), min_size=1, max_size=25))
def test_the_hull_agrees_with_qhull_on_ties_and_lines(points):
    hull = Hull()
    areas = np.cumsum([hull.add(*point) for point in points])
    assert areas == pytest.approx([qhull_area(points[: i + 1]) for i in range(len(points))])


def test_the_hull_agrees_with_qhull_on_a_long_walk():
    points, hull = np.random.default_rng(0).normal(size=(5000, 2)).cumsum(axis=0), Hull()
    assert sum(hull.add(x, y) for x, y in points) == pytest.approx(qhull_area(points))


def strokes_from(vertices_mm, segment):
    start_mm = np.column_stack([vertices_mm, np.zeros(len(segment))])
    start_s = np.arange(len(segment), dtype=float)
    return Strokes(
        start_s, start_s + 0.5, start_mm, start_mm + np.array([3, 0, 4]), 6 + 0 * start_s, np.array(segment)
    )


def test_the_graph_of_a_zigzag():
    rise = np.sqrt(3)
    strokes = strokes_from([[0, 0], [1, rise], [2, 0], [2, 0], [0, 0], [0, 1]], [0, 0, 0, 0, 1, 1])
    ours, papers = (SearchGraph.of(strokes, ["left", "right"], paper) for paper in (False, True))
    nan = np.nan
    np.testing.assert_allclose(ours.arc_length_mm, [nan, 2, 2, 0, nan, 1])
    np.testing.assert_allclose(np.degrees(ours.absolute_angle_rad), [nan, 60, 60, nan, nan, 90])
    np.testing.assert_allclose(np.degrees(ours.relative_angle_rad), [nan, nan, 120, nan, nan, nan])
    assert papers.relative_angle_rad[2] == pytest.approx(0)
    assert ours.area_gain_mm2 == pytest.approx([0, 0, rise, 0, 0, 0])
    assert papers.area_gain_mm2.sum() == pytest.approx(qhull_area(ours.vertex_mm))

    named = stroke_features(strokes, ours, 6.0, paper=False)
    expected = {"height_mm": 5, "height_mm.bin3": 1, "rise_mm": 4, "curvature": 1.2, "scc": 0, "acr_mm2": 0}
    assert {name: named[name] for name in expected} == pytest.approx(expected)
    assert named["area_mm2_per_s"] == pytest.approx(rise / 6)


def test_inconsistency_follows_the_papers_formula_within_each_segment():
    values = np.random.default_rng(0).normal(size=20)
    parts = np.split(values, [1, 3, 12])
    plain = [(v - np.median(part[max(0, i - 2) : i + 3])) ** 2 for part in parts for i, v in enumerate(part)]
    assert inconsistency(values, np.repeat(range(4), [1, 2, 9, 8])) == pytest.approx(plain)
