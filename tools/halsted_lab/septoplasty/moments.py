"""What a bundle keeps of the experts' strokes, to find the moments unlike them."""

from halsted.features.septoplasty import Timeline, expert_reference
from halsted.scoring.recipe import Inputs
from halsted.scoring.septoplasty_extractors import surgeon_of
from halsted_lab.dataset import Dataset
from halsted_lab.references import FEWEST_EXPERTS, expert_rows


def expert_timeline(dataset: Dataset) -> dict[str, tuple[float, float]]:
    experts = expert_rows(dataset)
    if not dataset.is_operation or len(set(dataset.people[experts])) < FEWEST_EXPERTS:
        return {}
    return expert_reference(
        one for one, expert in zip(dataset.each(_timeline), experts, strict=True) if expert
    )


def _timeline(inputs: Inputs) -> Timeline:
    return surgeon_of(inputs).timeline
