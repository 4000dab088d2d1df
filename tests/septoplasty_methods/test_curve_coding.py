from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from halsted.errors import InputError
from halsted.features.septoplasty import RATE_HZ, smooth
from halsted.features.septoplasty_methods import motifs
from halsted.features.septoplasty_methods.curve_code import AHEAD, ALPHABETS, BREAK, STILL, encode


def string(text):
    return np.array(
        [BREAK if letter == "|" else AHEAD + "abcdef".index(letter) for letter in text + "|"], np.uint8
    )


def padded(*texts):
    return np.array([string(text.ljust(motifs.LONGEST, "|"))[:-1] for text in texts])


def spelt(found):
    return {"".join("abcdef"[letter - AHEAD] for letter in row if letter != BREAK) for row in found}


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_a_rigid_motion_leaves_the_string_unchanged_and_a_mirror_does_not(alphabet):
    random = np.random.default_rng(0)
    path_mm = smooth(random.normal(0, 0.4, (20_000, 3)).cumsum(axis=0), RATE_HZ)
    letters = encode([path_mm], alphabet)
    assert len(set(letters)) > 0.8 * alphabet
    moved_mm = Rotation.from_quat(random.normal(size=4)).apply(path_mm) + random.normal(0, 300, 3)
    assert np.array_equal(encode([moved_mm], alphabet), letters)
    assert not np.array_equal(encode([-path_mm], alphabet), letters)


@pytest.mark.parametrize(("alphabet", "turn_deg"), [(7, 45), (19, 22.5)])
def test_a_slow_curve_adds_up_to_a_turn_at_the_alphabets_angle(alphabet, turn_deg):
    angle = np.radians(np.arange(0, 365, 0.07))
    letters = encode([500 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])], alphabet)
    turns = letters[letters > AHEAD]
    assert len(turns) == 360 / turn_deg
    (towards,) = ALPHABETS[alphabet][np.unique(turns) - AHEAD]
    assert towards[1] > 0.7  # the normal, which points into the curve


def test_a_line_a_rest_and_a_reversal():
    there_and_back_mm = np.outer([0, 1, 2, 3, 3, 3.01, 3, 2, 1, 0], [1.0, 2, 3])
    back = AHEAD + ALPHABETS[7][:, 0].argmin()
    assert encode([there_and_back_mm] * 2, 7).tolist() == [AHEAD, STILL, back, AHEAD, BREAK] * 2


@given(st.lists(st.tuples(st.text("abc|", max_size=25), st.integers(0, 2)), min_size=1, max_size=5))
def test_motifs_are_the_maximal_substrings_that_two_people_share(cases):
    users = defaultdict(list)
    for text, person in cases:
        for start in range(len(text)):
            for end in range(start + 1, min(start + motifs.LONGEST, len(text)) + 1):
                users[text[start:end]].append(person)
    shared = {text: len(by) for text, by in users.items() if len(set(by)) > 1 and "|" not in text}
    maximal = {
        text
        for text, count in shared.items()
        if len(text) >= 3 and not any(text in longer != text and n == count for longer, n in shared.items())
    }
    texts, people = zip(*cases, strict=True)
    assert spelt(motifs.common_motifs([string(text) for text in texts], np.array(people))) == maximal


def test_long_strings_keep_their_commonest_motifs():
    random = np.random.default_rng(0)
    texts = [
        "fedcbafedc".join("".join(random.choice(list("abcdef"), 40)) for _ in range(200)) for _ in range(3)
    ]
    found = motifs.common_motifs([string(text) for text in texts], np.arange(3))
    assert "fedcbafedc" in spelt(found)
    assert len(found) <= motifs.PER_LENGTH * motifs.LONGEST


def test_presence_is_the_share_of_windows_and_does_not_grow_with_length():
    text = "".join(np.random.default_rng(0).choice(list("abc|"), 700)) + "|"
    wanted = ["abc", "abca", "cccc", "bab", "fff"]
    starts = np.array([[text.startswith(motif, at) for at in range(len(text))] for motif in wanted])
    windows = (np.arange(len(text))[:, None] + np.arange(motifs.WINDOW)) % len(text)
    once, thrice = motifs.presence([string(text[:-1]), string((text * 3)[:-1])], padded(*wanted))
    assert once == pytest.approx(starts[:, windows].any(axis=2).mean(axis=1))
    assert thrice == pytest.approx(once)


def test_a_dictionary_weighs_by_length_and_drops_one_persons_habits():
    present = np.array([[0.5, 0.5, 1], [0.5, 0.5, 1], [0.5, 0.5, 0]])
    members = np.array([[1, 1, 1], [1, 1, 0], [0, 0, 0]], bool)
    weights = motifs.dictionaries(present, members, np.array([7, 7, 9]), padded("abc", "abcdef", "fff"))
    assert weights == pytest.approx(np.array([[1 / 3, 2 / 3, 0], [0.2, 0.4, 0.4], [0, 0, 0]]))
    assert motifs.similarities(present[2], weights) == pytest.approx([5 / 8, 3 / 8, 0])


def test_a_dictionary_of_another_alphabet_is_refused():
    with pytest.raises(InputError, match="Train it again"):
        motifs.presence([string("abc")], np.full((1, 4), 200, np.uint8))
