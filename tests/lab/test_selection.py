import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from halsted_lab.evaluation import evaluate, predict_unseen, shuffled
from halsted_lab.selection import select, standardised


def study(seed, effect, people=12, columns=12):
    """Two trials a person, who has one class and a style of their own."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people, dtype=np.int32), 2)
    classes = person % 3
    features = random.normal(size=(people, columns))[person] + 0.5 * random.normal(size=(2 * people, columns))
    features[:, :3] += effect * np.eye(3)[classes]
    return features, classes, person


@pytest.mark.parametrize("seed", range(3))
def test_selection_equals_a_plain_search_with_scikit_learn(seed):
    features, classes, people = study(seed, effect=1.5, people=7, columns=6)
    scaled = standardised(features, like=features)

    def score(columns):
        model = KNeighborsClassifier(
            1, metric="cosine" if len(columns) > 1 else "euclidean", algorithm="brute"
        )
        predicted = cross_val_predict(
            model, scaled[:, columns], classes, groups=people, cv=LeaveOneGroupOut()
        )
        return round(balanced_accuracy_score(classes, predicted), 9)

    order = []
    while len(order) < 6:
        order.append(max((c for c in range(6) if c not in order), key=lambda c: score([*order, c])))
    expected = max((order[:length] for length in range(2, 7)), key=score)
    assert select(scaled, classes, people).tolist() == expected


def test_constant_features_are_never_chosen():
    features, classes, people = study(0, effect=3)
    features[:, 3:8] = 0.1
    assert not set(select(standardised(features, like=features), classes, people)) & set(range(3, 8))


def test_a_persons_own_labels_cannot_change_their_predictions():
    features, classes, people = study(0, effect=1)
    before = predict_unseen([features] * 12, classes, people)
    for person in range(12):
        changed = np.where(people == person, (classes + 1) % 3, classes).astype(np.int32)
        assert (predict_unseen([features] * 12, changed, people) == before)[people == person].all()


def test_noise_seldom_beats_the_baseline_and_a_real_effect_does():
    def passes(effect, seeds):
        studies = (study(seed, effect) for seed in range(seeds))
        return sum(
            evaluate([features] * 12, classes, people).beats_baseline for features, classes, people in studies
        )

    assert passes(effect=0, seeds=40) <= 4
    assert passes(effect=6, seeds=3) == 3


def test_shuffling_keeps_the_studys_structure():
    random = np.random.default_rng(0)
    _, classes, people = study(0, 0)
    traded = shuffled(classes, people, random)
    assert (traded[::2] == traded[1::2]).all()
    assert sorted(traded) == sorted(classes) != list(traded)

    each_has_both = np.tile(np.arange(2, dtype=np.int32), 12)
    within = shuffled(each_has_both, people, random)
    assert (within[::2] != within[1::2]).all()
    assert (within != each_has_both).any()
