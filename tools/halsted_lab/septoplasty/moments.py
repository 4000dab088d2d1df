"""What a bundle keeps of the experts' strokes, to find the moments unlike them."""

from halsted.features.septoplasty import Part, Timeline, expert_reference
from halsted_lab.dataset import Dataset
from halsted_lab.references import FEWEST_EXPERTS, expert_rows
from halsted_lab.septoplasty.surgeons import each_surgeon


def expert_timeline(dataset: Dataset) -> dict[str, tuple[float, float]]:
    experts = expert_rows(dataset)
    if not dataset.is_operation or len(set(dataset.people[experts])) < FEWEST_EXPERTS:
        return {}
    return expert_reference(
        one for one, expert in zip(each_surgeon(dataset, _timeline), experts, strict=True) if expert
    )


def _timeline(part: Part) -> Timeline:
    return part.timeline
