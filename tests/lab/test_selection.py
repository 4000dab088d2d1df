import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from halsted_lab.methods.selection import select, standardised


def study(seed, effect, people=12, columns=12):
    """Two trials a person, who has one class and a style of their own."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), 2)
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
