import subprocess
import sys
from itertools import combinations

import EntropyHub
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import cKDTree

from halsted.errors import InputError
from halsted.features.entropy import MAX_EMBEDDED, RADII, apen, entropy_features, entropy_names, xapen


def exactly(expected):
    return pytest.approx(expected, rel=0, abs=1e-9)


def all_pairs(templates, others, radius):
    return [np.sum(np.abs(template - others).max(axis=1) <= radius) for template in templates]


def tree(templates, others, radius):
    return cKDTree(others).query_ball_point(templates, radius, p=np.inf, return_length=True)


def equations(a, b, radius, m, tau, count):
    """Equations 1-4 of Zia et al. 2018."""

    def omega(length):
        n = len(a) - (length - 1) * tau
        times = np.arange(n)[:, None] + tau * np.arange(length)
        return np.mean(np.log(np.maximum(count(a[times], b[times], radius), 1) / n))

    return omega(m) - omega(m + 1)


def plain_apen(x, r=0.2, m=1, tau=1, count=all_pairs):
    return equations(x, x, r * x.std(), m, tau, count) if np.ptp(x) else 0


def plain_xapen(a, b, r=0.2, m=1, tau=1, count=all_pairs):
    if not (np.ptp(a) and np.ptp(b)):
        return 0
    return equations((a - a.mean()) / a.std(), (b - b.mean()) / b.std(), r, m, tau, count)


def plain_features(samples, m=1, tau=1, cross_radii=RADII):
    own = [plain_apen(x, r, m, tau) for x in samples.T for r in RADII]
    return own + [plain_xapen(a, b, r, m, tau) for a, b in combinations(samples.T, 2) for r in cross_radii]


VALUES = [
    st.floats(-1e6, 1e6).filter(lambda value: value == 0 or abs(value) > 1e-100),
    st.integers(-3, 3).map(float),
    st.integers(0, 30).map(lambda tenths: tenths / 10),
    st.integers(0, 9).map(lambda steps: 1e9 + steps * np.spacing(1e9)),
    st.just(0.1),
]
radii = st.sampled_from(RADII) | st.floats(1e-3, 5)


@st.composite
def cases(draw, channels):
    m, tau = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    n = m * tau + draw(st.integers(1, 70))
    series = [draw(arrays(float, n, elements=draw(st.sampled_from(VALUES)))) for _ in range(channels)]
    return series, m, tau


def signal(kind, n, seed):
    rng = np.random.default_rng(seed)
    return {
        "noise": rng.normal(size=n),
        "walk": rng.normal(size=n).cumsum(),
        "quantised": np.round(40 * np.sin(np.arange(n) / 9) + rng.normal(0, 5, n)) / 256,
        "counts": rng.poisson(0.6, n).astype(float),
        "spikes": rng.standard_cauchy(n),
    }[kind]


KINDS = ["noise", "walk", "quantised", "counts", "spikes"]


@settings(max_examples=300)
@given(cases(1), radii)
def test_apen_equals_the_equations(case, r):
    (x,), m, tau = case
    assert apen(x, r, m, tau) == exactly(plain_apen(x, r, m, tau))


@settings(max_examples=300)
@given(cases(2), radii)
def test_xapen_equals_the_equations(case, r):
    (a, b), m, tau = case
    assert xapen(a, b, r, m, tau) == exactly(plain_xapen(a, b, r, m, tau))


@settings(max_examples=40)
@given(st.integers(1, 4).flatmap(cases), st.lists(radii, max_size=3))
def test_features_equal_the_equations_in_order(case, cross_radii):
    series, m, tau = case
    samples = np.column_stack(series)
    found = entropy_features(samples, m=m, tau=tau, cross_radii=cross_radii)
    assert found == exactly(plain_features(samples, m, tau, cross_radii))


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_distances_on_the_radius_and_one_float_to_either_side(seed, m):
    a, b = np.random.default_rng(seed).integers(0, 12, (2, 80)) / 10
    cross_gap = abs((a[0] - a.mean()) / a.std() - (b[0] - b.mean()) / b.std())
    for edge in 0.1 / a.std(), 0.3 / a.std(), cross_gap:
        for r in np.nextafter(edge, 0), edge, np.nextafter(edge, 9):
            assert apen(a, r, m) == exactly(plain_apen(a, r, m))
            assert xapen(a, b, r, m) == exactly(plain_xapen(a, b, r, m))


def test_a_distance_equal_to_the_radius_matches():
    x = np.random.default_rng(0).permutation([-1, 1] * 50)
    assert apen(x, r=2) == exactly(0)
    assert apen(x, r=np.nextafter(2, 0)) > 0.6


@pytest.mark.parametrize("n", [31, 32, 33, 63, 64, 65, 511, 512, 513, 1024, 2047, 2048])
@pytest.mark.parametrize(("m", "tau"), [(1, 1), (1, 17), (2, 1), (3, 7), (12, 2)])
def test_lengths_around_word_and_slab_boundaries(n, m, tau):
    for seed, kind in enumerate(KINDS):
        a, b = signal(kind, n, seed), signal(KINDS[seed - 1], n, seed + 9)
        assert apen(a, 0.3, m, tau) == exactly(plain_apen(a, 0.3, m, tau, tree))
        assert xapen(a, b, 0.3, m, tau) == exactly(plain_xapen(a, b, 0.3, m, tau, tree))


@pytest.mark.parametrize(
    ("kind", "n", "m"),
    [
        ("spikes", 4097, 1),
        ("walk", 16384, 1),
        ("quantised", 20000, 1),
        ("noise", 70000, 1),
        ("walk", 20000, 2),
    ],
)
def test_long_series_equal_a_tree_search(kind, n, m):
    a, b = signal(kind, n, 1), signal(kind, n, 2)
    assert xapen(a, b, 0.1, m) == exactly(plain_xapen(a, b, 0.1, m, count=tree))


@pytest.mark.parametrize("m", [1, 2])
def test_counts_beyond_sixteen_bits(m):
    """With a small radius only equal counts match, so the matches are a histogram."""

    def equal(templates, _others, _radius):
        codes = (templates @ 100 ** np.arange(templates.shape[1])).astype(int)
        return np.bincount(codes)[codes]

    x = np.random.default_rng(9).poisson(0.2, 200_000)
    assert apen(x, m=m) == exactly(plain_apen(x, m=m, count=equal))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("m", "tau"), [(1, 1), (2, 1), (2, 3), (3, 2)])
def test_apen_equals_entropyhub(kind, m, tau):
    x = signal(kind, 400, 3)
    assert apen(x, 0.2, m, tau) == exactly(EntropyHub.ApEn(x, m=m, tau=tau, r=0.2 * x.std())[0][m])


def test_real_wrist_motion_equals_the_equations(real_data):
    path = min((real_data / "watch" / "trials").iterdir())
    samples = np.loadtxt(path, delimiter=",", skiprows=1)[:600, 1:4]
    assert entropy_features(samples) == exactly(plain_features(samples))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("m", [1, 2])
def test_xapen_of_a_series_with_itself_is_its_apen(kind, m):
    x = signal(kind, 900, 4)
    assert xapen(x, x, m=m) == exactly(apen(x, m=m))


@pytest.mark.parametrize("r", RADII)
def test_apen_falls_as_a_sinusoid_gets_cleaner(r):
    """Figure 2(b) of the paper."""
    wave = np.sqrt(2) * np.sin(np.arange(2000) * 0.05)
    noise = np.random.default_rng(5).normal(size=len(wave))
    values = [apen(wave + noise / np.sqrt(snr), r) for snr in (1, 2, 5, 10, 20, 35, 50)]
    assert np.all(np.diff(values) < 0)


def test_xapen_does_not_follow_the_phase_between_two_sinusoids():
    """Unlike Figure 2(d) of the paper, which falls to 0 at a phase of pi."""
    angle, noise = np.arange(4000) * 0.05, np.random.default_rng(5).normal(0, 0.1, (2, 4000))
    values = [
        xapen(np.sin(angle) + noise[0], np.sin(angle + phase) + noise[1])
        for phase in np.linspace(0, np.pi, 5)
    ]
    assert min(values) > 0.9 * max(values) > 0


def test_a_constant_gives_zero_even_when_its_deviation_rounds_above_zero():
    flat, moving = np.full(1001, 0.1), signal("noise", 1001, 6)
    assert flat.std() > 0
    assert apen(flat) == xapen(flat, moving) == xapen(moving, flat) == xapen(flat, flat) == 0


@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**-600, 2.0**600, 2.0**1020])
def test_units_do_not_matter_even_where_squares_overflow(scale):
    samples = np.random.default_rng(7).integers(-9, 9, (200, 2))
    assert entropy_features(samples * scale) == exactly(entropy_features(samples))


def test_names_follow_the_values():
    samples = np.random.default_rng(8).normal(size=(300, 3))
    values = entropy_features(samples, cross_radii=(0.2,))
    named = dict(zip(entropy_names("xyz", (0.2,)), values, strict=True))
    assert named["apen.y.r0.10"] == exactly(apen(samples[:, 1], 0.1))
    assert named["xapen.x.z.r0.20"] == exactly(xapen(samples[:, 0], samples[:, 2]))
    assert len(set(entropy_names("abcdef"))) == 126


ANY_ARRAY = """
import numpy as np
from halsted.features import entropy, entropy_counts, entropy_ranks

def compiled():
    members = vars(entropy_counts) | vars(entropy_ranks)
    return {name: len(getattr(member, "signatures", ())) for name, member in members.items()}

entropy.warm_up()
before = compiled()
x = np.random.default_rng(0).integers(0, 50, (99, 3)).astype(float)
frozen = np.frombuffer(x.tobytes()).reshape(x.shape)
kinds = [x.astype(kind) for kind in ("u1", "i8", "f4", ">f8")]
for same in [*kinds, x.tolist(), frozen, np.asfortranarray(x), np.repeat(x, 2, axis=0)[::2]]:
    for m in (1, 2, 3):
        found = entropy.entropy_features(same, m=np.int8(m), tau=np.uint8(2), cross_radii=[1])
        assert np.array_equal(found, entropy.entropy_features(x, m=m, tau=2, cross_radii=[1.0]))
assert entropy.apen(frozen.ravel(), np.float32(0.25)) == entropy.apen(x.ravel(), 0.25)
assert compiled() == before
"""


def test_any_kind_of_array_gives_the_same_values_and_compiles_nothing_after_warm_up():
    subprocess.run([sys.executable, "-c", ANY_ARRAY], check=True)


RAMP = np.arange(20.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: apen([1, 2, np.nan, 4]), r"NaN or infinity, first at \[2\]"),
        (lambda: xapen([1, 2, 3], [1, -np.inf, 3]), "b has NaN or infinity"),
        (lambda: entropy_features([[1, 2], [3, np.nan]]), r"first at \[1, 1\]"),
        (lambda: apen([]), "too short"),
        (lambda: apen([1]), "too short"),
        (lambda: apen(RAMP, m=4, tau=5), "need 21 samples, and it has 20"),
        (lambda: apen(np.broadcast_to(0.0, MAX_EMBEDDED)), "too long"),
        (lambda: apen(3.0), "shape"),
        (lambda: apen(np.ones((9, 2))), "shape"),
        (lambda: entropy_features(RAMP), "shape"),
        (lambda: entropy_features(np.ones((9, 0))), "shape"),
        (lambda: xapen(RAMP, RAMP[1:]), "one length"),
        (lambda: apen(["a", "b"]), "real numbers"),
        (lambda: apen(RAMP * 1j), "real numbers"),
        (lambda: entropy_features([[1, 2], [3]]), "real numbers"),
        (lambda: entropy_features(np.eye(4), cross_radii=[-1]), "r must"),
        (lambda: entropy_features(np.eye(4), cross_radii=0.2), "cross_radii must"),
        *[(lambda r=r: apen(RAMP, r=r), "r must") for r in (0, -0.2, np.nan, np.inf, "0.2", None)],
        *[(lambda m=m: apen(RAMP, m=m), "m must") for m in (0, -1, 1.5, None)],
        *[(lambda tau=tau: xapen(RAMP, RAMP, tau=tau), "tau must") for tau in (0, 0.5)],
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
