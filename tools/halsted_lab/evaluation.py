"""How well the method does on people it has not seen, and whether guessing could have done as well."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from halsted.scoring.verdict import Card
from halsted.trial import Floats
from halsted_lab.selection import Codes, nearest_classes, select, standardised

PERMUTATIONS = 99
ALPHA = 0.05
_BATCH = 11


def predict_unseen(features_for: Sequence[Floats], classes: Codes, people: Codes) -> Codes:
    """Leaves each person out in turn, of the scaling and the selection too.

    `features_for[p]` is the whole table as it is computed with nothing fitted on person p.
    """
    predicted = np.empty_like(classes)
    for person, features in enumerate(features_for):
        held_out, rest = people == person, people != person
        scaled = standardised(features, like=features[rest])
        columns = select(scaled[rest], classes[rest], people[rest])
        predicted[held_out] = nearest_classes(
            scaled[rest][:, columns], classes[rest], scaled[held_out][:, columns]
        )
    return predicted


def balanced_accuracy(classes: Codes, predicted: Codes) -> float:
    return float(np.mean([np.mean(predicted[classes == one] == one) for one in np.unique(classes)]))


def shuffled(classes: Codes, people: Codes, random: np.random.Generator) -> Codes:
    """Labels that keep the study's structure and have nothing to do with the motion."""
    trials_of = [np.flatnonzero(people == person) for person in range(people.max() + 1)]
    everything = set(classes)
    result = np.empty_like(classes)
    if all(set(classes[trials]) == everything for trials in trials_of):
        for trials in trials_of:
            result[trials] = random.permutation(classes[trials])
    else:
        # A person's trials resemble each other, so people trade all of their labels at once.
        for trials, donor in zip(trials_of, random.permutation(len(trials_of)), strict=True):
            result[trials] = np.resize(random.permutation(classes[trials_of[donor]]), len(trials))
    return result


def evaluate(features_for: Sequence[Floats], classes: Codes, people: Codes, seed: int = 0) -> Card:
    def score(labels: Codes) -> float:
        return balanced_accuracy(labels, predict_unseen(features_for, labels, people))

    predicted = predict_unseen(features_for, classes, people)
    observed = balanced_accuracy(classes, predicted)
    random = np.random.default_rng(seed)
    tried = as_good = 0
    with Parallel(n_jobs=-1, prefer="threads") as parallel:
        # It stops early once the answer can only be no.
        while tried < PERMUTATIONS and (as_good + 1) / (PERMUTATIONS + 1) <= ALPHA:
            scores = parallel(delayed(score)(shuffled(classes, people, random)) for _ in range(_BATCH))
            tried += _BATCH
            as_good += sum(one >= observed - 1e-12 for one in scores)
    p_value = (as_good + 1) / (tried + 1)
    return Card(
        people=len(features_for),
        trials=len(classes),
        accuracy=float(np.mean(predicted == classes)),
        balanced_accuracy=observed,
        p_value=p_value,
        beats_baseline=p_value <= ALPHA,
    )
