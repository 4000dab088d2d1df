"""Dictionaries of the substrings that surgeons have in common, and how like them a string is.

Motifs are grown a letter at a time from the commonest shorter ones, and are matched through a trie. Both take
time in proportion to the length of the strings, where comparing them in pairs would take its square.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.features.compiled import kernel
from halsted.features.septoplasty.poses import Flags, Indices
from halsted.features.septoplasty_methods.curve_code import BREAK, SYMBOLS, Letters
from halsted.trial import Floats

SHORTEST, LONGEST = 3, 16
PER_LENGTH = 128
WINDOW = 64  # letters: a few strokes

_Nodes = NDArray[np.int32]


def common_motifs(strings: Sequence[Letters], people: Indices) -> Letters:
    """(M, LONGEST), padded with BREAK: the commonest substrings that at least two people have.

    One that only ever occurs inside the same longer one is left out. Each string must end with BREAK.
    """
    letters, sizes = np.concatenate(strings), [len(string) for string in strings]
    place, node = np.arange(len(letters), dtype=np.int32), np.zeros(len(letters), np.int32)
    owner = np.repeat(np.arange(len(strings), dtype=np.int32), sizes)
    weight = 1 / np.array(sizes)  # so that a long case counts no more than a short one
    level, renumbered, alive = [b""], np.zeros(1, np.int32), len(letters)
    found: dict[bytes, int] = {}
    for _ in range(LONGEST):
        alive, count, share, shared = _extend(letters, place, node, owner, alive, renumbered, people, weight)
        keys = np.flatnonzero(shared)
        keys = keys[np.argsort(-share[keys], kind="stable")[:PER_LENGTH]]
        level = [level[key // SYMBOLS] + bytes([key % SYMBOLS]) for key in keys.tolist()]
        found |= zip(level, count[keys].tolist(), strict=True)
        renumbered = np.full(len(count), -1, np.int32)
        renumbered[keys] = np.arange(len(keys))
    inside = {end for motif, n in found.items() for end in (motif[1:], motif[:-1]) if found.get(end) == n}
    kept = (motif for motif in found if len(motif) >= SHORTEST and motif not in inside)
    padded = b"".join(motif.ljust(LONGEST, bytes([BREAK])) for motif in kept)
    return np.frombuffer(padded, np.uint8).reshape(-1, LONGEST).copy()


@kernel
def _extend(
    letters: Letters,
    place: _Nodes,
    node: _Nodes,
    owner: _Nodes,
    alive: int,
    renumbered: _Nodes,
    people: Indices,
    weight: Floats,
) -> tuple[int, Indices, Floats, Flags]:
    """Drops the occurrences of motifs that were not kept, adds a letter to the others, and counts them."""
    keys = PER_LENGTH * SYMBOLS
    count, share, shared = np.zeros(keys, np.intp), np.zeros(keys), np.zeros(keys, np.bool_)
    last_person = np.zeros(keys, np.intp)
    kept = 0
    for i in range(alive):
        motif, letter, string = renumbered[node[i]], letters[place[i]], owner[i]
        if motif < 0 or letter == BREAK:
            continue
        key = motif * SYMBOLS + letter
        shared[key] |= count[key] > 0 and last_person[key] != people[string]
        last_person[key] = people[string]
        count[key] += 1
        share[key] += weight[string]
        place[kept], node[kept], owner[kept] = place[i] + 1, key, string
        kept += 1
    return kept, count, share, shared


def presence(strings: Sequence[Letters], motifs: Letters) -> Floats:
    """(strings, motifs): the share of a string's windows in which the motif starts.

    Merely containing a motif would favour long cases. The windows slide, and wrap round the string's end.
    """
    if motifs.max(initial=0) >= SYMBOLS:  # they may come from a file, and the kernel checks no bounds
        raise InputError("The model's dictionary has letters of no known alphabet. Train it again.")
    children, motif_at = _trie(motifs)
    return np.array([_presence(string, children, motif_at, len(motifs)) for string in strings])


@kernel
def _trie(motifs: Letters) -> tuple[_Nodes, _Nodes]:
    children = np.zeros((motifs.size + 1, SYMBOLS), np.int32)
    motif_at = np.full(motifs.size + 1, -1, np.int32)
    nodes = 1
    for index, motif in enumerate(motifs):
        node = 0
        for letter in motif:
            if letter == BREAK:
                break
            if not children[node, letter]:
                children[node, letter] = nodes
                nodes += 1
            node = children[node, letter]
        motif_at[node] = index
    return children[:nodes], motif_at[:nodes]


@kernel
def _presence(letters: Letters, children: _Nodes, motif_at: _Nodes, motifs: int) -> Floats:
    windows, first, last = np.zeros(motifs), np.full(motifs, -1), np.full(motifs, -1)
    for start in range(len(letters)):
        node, place = children[0, letters[start]], start
        while node:
            motif = motif_at[node]
            if motif >= 0:
                if first[motif] < 0:
                    first[motif] = start
                else:
                    windows[motif] += min(start - last[motif], WINDOW)
                last[motif] = start
            place += 1
            node = children[node, letters[place]]  # a BREAK leads nowhere, and ends every string
    for index in range(motifs):
        if first[index] >= 0:
            windows[index] += min(first[index] + len(letters) - last[index], WINDOW)
    return windows / len(letters)


def dictionaries(present: Floats, members: Flags, people: Indices, motifs: Letters) -> Floats:
    """(dictionaries, motifs): each motif's share of the dictionary, by its length and frequency.

    `members` is (dictionaries, strings). A motif needs two of a dictionary's people, unless it has only one.
    """
    weights = (members @ present) * (motifs != BREAK).sum(axis=1)
    sharers, joined = np.zeros(weights.shape, np.intp), np.zeros((len(members), 1), np.intp)
    for own in np.unique(people)[:, None] == people:
        sharers += members[:, own] @ present[own] > 0
        joined += members[:, own].any(axis=1, keepdims=True)
    return _shares(weights * (sharers >= joined.clip(max=2)))


def similarities(present: Floats, weights: Floats) -> Floats:
    """How like each dictionary a string is, as a share of them all: its length and noise move all alike.

    `present` is (..., motifs), and `weights` is (..., dictionaries, motifs).
    """
    return _shares((weights @ present[..., None])[..., 0])


def _shares(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(values.sum(axis=-1, keepdims=True), np.finfo(float).tiny))
