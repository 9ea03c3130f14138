"""How much work one root's source may cause. docs/reference/limits.md states these."""

from typing import Any

LARGEST_FILE = 2 * 2**20  # bytes
PARSING_SECONDS = 1  # of the processor for one file, and as much again for each 256 KiB
LONGEST_TEXT = 2 * 2**20  # characters
LARGEST_VALUE = 200_000  # parts
DEEPEST = 240  # expressions within each other
LEVELS_A_REFERENCE = 4  # since following one takes that much more of Python's stack
DEEPEST_MODULE = 16
MOST_CALLS = 2_000  # of modules, below one root
MOST_INSTANCES = 20_000
MOST_STEPS = 2_000_000
_CHARACTERS_A_STEP = 64


class LimitError(Exception):
    """Its message is a clause, such as "a text passes the limit of 2 MiB"."""


def too_deep() -> LimitError:
    return LimitError(f"expressions or references nest past the limit of {DEEPEST} levels")


def check_length(characters: int) -> None:
    if characters > LONGEST_TEXT:
        raise LimitError(f"a text passes the limit of {LONGEST_TEXT >> 20} MiB")


def check_size(parts: int) -> None:
    if parts > LARGEST_VALUE:
        raise LimitError(f"a value passes the limit of {LARGEST_VALUE:,} parts")


class Budget:
    """The work that is left for one root in one environment."""

    def __init__(self) -> None:
        self.steps, self.depth, self.instances = 0, 0, 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise LimitError(f"evaluating its root passes the limit of {MOST_STEPS:,} steps")

    def spend_on_text(self, characters: int) -> None:
        check_length(characters)
        self.spend(characters // _CHARACTERS_A_STEP)

    def spend_on_instances(self, count: int) -> None:
        if self.instances + count > MOST_INSTANCES:
            raise LimitError(f"its root passes the limit of {MOST_INSTANCES:,} instances")
        self.instances += count

    def weigh(self, value: Any) -> None:
        """Pays for a walk over the whole value. Shared parts can make it far larger than its source."""
        parts, waiting = 0, [value]
        try:
            while waiting:
                part = waiting.pop()
                if isinstance(part, str):
                    parts += len(part) // _CHARACTERS_A_STEP
                elif isinstance(part, list | dict):
                    parts += len(part)
                    waiting += [*part, *part.values()] if isinstance(part, dict) else part
                elif (inner := getattr(part, "inner", None)) is not None:
                    waiting.append(inner)
                check_size(parts)
        finally:
            self.spend(parts // 2)
