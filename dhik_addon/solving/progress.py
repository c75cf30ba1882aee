"""Long work as a generator that reports its progress and can be cancelled at each step."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
Step = TypeVar("Step")


class Progress(NamedTuple):
    task: str
    fraction: float


ProgressGenerator = Generator[Progress, None, Result]


def run_to_completion(steps: ProgressGenerator[Result]) -> Result:
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


def map_progress(
    steps: Generator[Step, None, Result], convert: Callable[[Step], Progress]
) -> ProgressGenerator[Result]:
    """Yield `convert` of each of `steps`, and return their result."""
    with closing(steps):
        while True:
            try:
                yield convert(next(steps))
            except StopIteration as stop:
                return stop.value
