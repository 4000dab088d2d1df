"""The ways of learning a target, and how to add one.

**In the lab** a method is a `Learner` (see `base.py`), built from a `Dataset`, whose rows are parts:

- `Learner(dataset)` does the work that needs no labels. `dataset.each(job, *args)` gives `job(inputs, *args)`
  for every row, in parallel and cached on disk; `inputs.part` is the `Part`. It fits nothing across people.
  If `dataset.paper` is set, it uses the paper's literal features.
- `learner.fit(training)` gives a `Model`. `training` holds the only labels that it may see, and everything
  that it scales, selects or tunes comes from `training.rows`. `training.folds()` is its inner loop. It runs
  for each person and for each of 99 shuffles of the labels, on several threads, so it must be quick and
  repeatable. A class may have no rows in a fold.
- `model.scores(rows)` is (rows, classes), and the highest wins. Votes and log-likelihoods both do, since the
  probabilities are calibrated afterwards. For a number it is (rows, 1), unless `regresses` is false.
- `model.export()` gives `Source`s, which say how the station computes named features, and `Voter`s, which
  turn those into scores. Training converts the voters to ONNX, and checks that the bundle gives
  `model.scores`.
- `learner.tuned_on(everything, split)` is the paper's shortcut: settings chosen once, with the test rows of
  that split in view.

**On the station** a `Source` names a function in `halsted.scoring.extractors.EXTRACTORS`, which is called
with the part's inputs and the source's settings and arrays. The voters' scores are averaged:

- a scikit-learn classifier of class numbers casts one vote, so several make a majority vote;
- a scikit-learn regressor's outputs are scores, one for each class;
- with no estimator the features themselves are the scores, such as one likelihood for each class.

**To register** a method, add it to `METHODS`; and to `RIVALS` if it is quick enough for `auto` to try in its
inner loop. Its learner raises `InputError` for a dataset that does not suit it. To put a paper in the
comparison table, add a module to `PAPERS` with two functions, which yield nothing for such a dataset:

    def experiments(dataset: Dataset) -> Iterator[Experiment]
    def figures(dataset: Dataset, everything: Training, classes: list[str]) -> Iterator[tuple[str, Figure]]

Each figure is a matplotlib `Figure` with its caption. This module stays light, so that `--help` is quick.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from halsted_lab.dataset import Dataset
    from halsted_lab.methods.base import Learner


class Method(NamedTuple):
    learner: str  # "module:name" of what makes a Learner from a Dataset and `arguments`
    reads: tuple[str, ...]  # the kinds of stream that it takes from `Inputs`; none if it only uses the Part
    arguments: tuple[str, ...] = ()

    def __call__(self, dataset: "Dataset") -> "Learner":
        learner: Learner = resolve_name(self.learner)(dataset, *self.arguments)
        return learner


FAMILIES = ("entropy", "apen", "xapen", "dct", "dft", "smt")
_IN_EITHER_FRAME = {"profiles": "profiles:signals", "dcc": "curve_coding:CurveCoding", "hmm": "hmm:Likeliest"}

METHODS = {
    "auto": Method("halsted_lab.methods.auto:auto", ("accel", "pose", "video")),
    **{
        family: Method("halsted_lab.methods.neighbour:neighbour", ("accel", "pose", "video"), (family,))
        for family in FAMILIES
    },
    "strokes": Method("halsted_lab.septoplasty.profiles:strokes", ()),
    **{
        name + ending: Method(f"halsted_lab.septoplasty.{learner}", (), (frame,))
        for name, learner in _IN_EITHER_FRAME.items()
        for ending, frame in (("", "septal"), ("-world", "world"))
    },
}

RIVALS = ["strokes", "profiles", "dcc"]  # besides the first paper's families, which share their reading
PAPERS = ["halsted_lab.methods.first_paper", "halsted_lab.septoplasty.experiments"]
