from dataclasses import replace

import numpy as np
import pytest

from commands import reported
from halsted.errors import InputError
from halsted.scoring.bundle import read_bundle
from halsted.scoring.recipe import read_inputs
from halsted.tasks import find_task
from halsted_lab import evaluation
from halsted_lab.assessment import assess
from halsted_lab.dataset import read_dataset
from halsted_lab.methods import METHODS
from halsted_lab.septoplasty.experiments import experiments, figures
from halsted_lab.septoplasty.profiles import Profiles
from halsted_lab.study import read_study
from halsted_lab.train import train
from halsted_sim.cohort import write_cohort as write_bench_cohort
from halsted_sim.septoplasty.cohort import TARGET, write_cohort

FOUR = ["strokes", "profiles", "dcc", "hmm"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    labels = write_cohort(folder, people=8, cases=12, longest_s=150)
    return read_dataset(read_study(folder, labels, [TARGET], None), ())


@pytest.fixture(scope="module")
def everything(dataset):
    return dataset.rated(dataset.study.targets[0])


@pytest.mark.parametrize("method", [*FOUR, "profiles-world", "dcc-world", "hmm-world"])
def test_the_station_gives_the_workstations_scores(dataset, everything, method, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "permutation_test", lambda *_: 0.01)
    (assessment,) = assess(dataset, method)
    train(dataset, method, [assessment], tmp_path / "model.halsted")
    bundle = read_bundle(tmp_path / "model.halsted")
    parts = [read_inputs(example.part(), bundle.manifest.recipe) for example in dataset.examples]
    on_station = np.array([bundle.scores(inputs, [TARGET])[TARGET] for inputs in parts])
    assert on_station == pytest.approx(assessment.learner.fit(everything).scores(everything.rows), abs=1e-9)
    assert set(on_station.argmax(axis=1)) == {0, 1}
    assert bundle.manifest.expert_timeline


@pytest.mark.parametrize("method", FOUR)
def test_nothing_is_fitted_on_the_person_tested(dataset, everything, method):
    training, test = next(everything.folds())
    swapped = dataset.kept.copy()
    swapped[test] = dataset.kept[training.rows[-1]]
    one, other = (METHODS[method](each).fit(training) for each in (dataset, replace(dataset, kept=swapped)))
    assert (one.scores(training.rows) == other.scores(training.rows)).all()
    assert one.scores(training.rows[-1:]) == pytest.approx(other.scores(test[:1]))
    for a, b in zip(one.export().sources, other.export().sources, strict=True):
        assert a.settings == b.settings
        assert all(np.array_equal(a.arrays[name], b.arrays[name]) for name in a.arrays)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("method", FOUR)
def test_folds_that_lack_a_class_or_have_one_row_still_give_scores(dataset, everything, method, paper):
    learner = METHODS[method](replace(dataset, paper=paper))
    three_classes = replace(everything, classes=3)
    for keep in everything.labels >= 0, everything.labels == 1, everything.rows == 0:
        scores = learner.fit(three_classes.only(keep)).scores(everything.rows)
        assert scores.shape == (len(everything.rows), 3)
        assert np.isfinite(scores).all()


def test_the_papers_protocol_reads_the_papers_features_and_tunes_once(dataset, everything):
    ours, literal = (METHODS["strokes"](replace(dataset, paper=paper)) for paper in (False, True))
    tuned = literal.tuned_on(everything, "2-fold")
    exports = [tuned.fit(training).export() for training, _ in everything.folds(2)]
    assert [len(export.voters[0].features) for export in (ours.fit(everything).export(), *exports)] == [
        2,
        1,
        1,
    ]
    assert [len(v.features) for v in exports[0].voters] == [len(v.features) for v in exports[1].voters]


@pytest.mark.parametrize("split", ["trial", "person"])
def test_the_papers_protocol_reports_the_best_test_score_of_any_setting(dataset, everything, split):
    noise = replace(everything, labels=np.random.default_rng(0).permutation(everything.labels))

    def merit(bins, components):
        learner = Profiles(replace(dataset, paper=True), ["height_mm"], bins=bins, components=components)
        return evaluation.by_the_paper(learner, noise, split).merit

    each = [merit([bins], [size]) for bins in (10, 30) for size in (1, 5, 29)]
    assert merit([10, 30], [1, 5, 29]) == max(each) > min(each)


@pytest.mark.parametrize("method", ["strokes", "dcc"])
def test_a_number_is_learnt_and_exported(dataset, method, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "permutation_test", lambda *_: 0.01)
    (level,) = dataset.study.targets
    number = replace(level, values=10 + 15 * level.values + np.arange(len(level.values)) % 3, classes=[])
    rated = replace(dataset, study=replace(dataset.study, targets=[number]))
    (assessment,) = assess(rated, method)
    train(rated, method, [assessment], tmp_path / "model.halsted")  # which checks the export
    rows = assessment.unseen.tested
    assert np.corrcoef(assessment.learner.fit(rows).scores(rows.rows)[:, 0], rows.labels)[0, 1] > 0.7
    with pytest.raises(InputError, match="is a number, and hmm learns only classes"):
        assess(rated, "hmm")


def test_every_kind_of_experiment_runs_and_fig_5_shows_all_ten_features(dataset, everything):
    listed = list(experiments(dataset))
    assert len({(one.group, one.name, one.x) for one in listed}) == len(listed)
    training, test = next(everything.folds())
    for last_of_group in {one.group: one for one in listed}.values():
        learner = last_of_group.learner(replace(dataset, paper=True)).tuned_on(everything, "2-fold")
        assert learner.fit(training).scores(test).shape == (len(test), 2)
    ((_, figure),) = figures(dataset, everything, dataset.study.targets[0].classes)
    assert len(figure.axes) == 10
    assert not any("$" in label.get_text() for label in figure.axes[-1].get_yticklabels(which="both"))
    height = next(axes for axes in figure.axes if "height" in axes.get_xlabel())
    novice_mm, expert_mm = (steps.get_data().values @ steps.get_data().edges[1:] for steps in height.patches)
    assert 3 < novice_mm < expert_mm < 10


def test_bench_recordings_are_refused(tmp_path):
    labels = write_bench_cohort(find_task("suturing"), tmp_path, people=3, longest_s=5, video=False)
    with pytest.raises(InputError, match="is for septoplasties"):
        reported("evaluate", tmp_path, "--labels", labels, "--method", "dcc")
