"""Nested data from paths such as `a.b[0].c`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from outpub.model.errors import ConfigError
from outpub.model.references import Steps, format_steps
from outpub.model.values import Json


@dataclass(slots=True, repr=False)
class PathTree:
    """Paths as a tree. If `is_set`, this branch takes `value`, with the branches below it laid over that."""

    steps: Steps = ()
    is_set: bool = False
    value: Json = None
    below: dict[str | int, "PathTree"] = field(default_factory=dict)

    @staticmethod
    def of(values: Mapping[Steps, Json]) -> "PathTree":
        root = PathTree()
        for steps, value in values.items():
            branch = root
            for step in steps:
                branch = branch.below.setdefault(step, PathTree((*branch.steps, step)))
            branch.is_set, branch.value = True, value
        return root

    def keys(self) -> Iterator[tuple[str, "PathTree"]]:
        """The branches below, if this one is a mapping."""
        for step, branch in self.below.items():
            if isinstance(step, int):
                raise self._wrong_step(branch, "a mapping", f'Use a key, such as ["{step}"].')
            yield step, branch

    def indexes(self, length: int) -> Iterator[tuple[int, "PathTree"]]:
        """The branches below, in order, if this one is a list of that length."""
        for step, branch in self.below.items():
            if isinstance(step, str):
                raise self._wrong_step(branch, "a list", "Use an index, such as [0].")
        for index in sorted(map(int, self.below)):
            if index > length:
                raise ConfigError(
                    f"{self.below[index]} would leave a gap in the list. Its next index is [{length}]."
                )
            length = max(length, index + 1)
            yield index, self.below[index]

    def not_a_collection(self) -> ConfigError:
        return self._wrong_step(next(iter(self.below.values())), "a scalar", "Remove it, or change the path.")

    def over(self, base: Json = None) -> Json:
        """A copy of `base` with these paths set."""
        base = self.value if self.is_set else base
        if not self.below:
            return base
        if base is None:
            base = [] if isinstance(next(iter(self.below)), int) else {}
        if isinstance(base, dict):
            return base | {key: branch.over(base.get(key)) for key, branch in self.keys()}
        if not isinstance(base, list):
            raise self.not_a_collection()
        items = list(base)
        for index, branch in self.indexes(len(items)):
            items[index : index + 1] = [branch.over(items[index] if index < len(items) else None)]
        return items

    def _wrong_step(self, branch: "PathTree", kind: str, remedy: str) -> ConfigError:
        return ConfigError(f"cannot set {branch}, since {self} is {kind}. {remedy}")

    def __str__(self) -> str:
        return format_steps(self.steps) or "the top level"


def nest(values: Mapping[Steps, Json]) -> Json:
    """The data that holds just these paths. Keys keep their order; indexes may come in any."""
    return PathTree.of(values).over() if values else {}
