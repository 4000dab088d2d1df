"""A dataset's rows as surgeons' parts."""

from collections.abc import Callable
from typing import Any, TypeVar

from halsted.errors import InputError
from halsted.scoring.recipe import Inputs
from halsted.scoring.septoplasty_extractors import surgeon_of
from halsted_lab.dataset import Dataset

T = TypeVar("T")


def each_surgeon(dataset: Dataset, job: Callable[..., T], *args: Any) -> list[T]:
    """As `Dataset.each`, but `job` is given the septoplasty's `Part`."""
    if not dataset.is_operation:
        raise InputError("This method is for septoplasties, and these recordings are not. Use --method auto.")
    return dataset.each(_on_surgeon, job, args)


def _on_surgeon(inputs: Inputs, job: Callable[..., T], args: tuple[Any, ...]) -> T:
    return job(surgeon_of(inputs), *args)
