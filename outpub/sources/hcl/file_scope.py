"""What Terraform's and Terragrunt's files share: the functions that read files, and values worked out once."""

import fnmatch
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path

from outpub.sources.hcl import limits
from outpub.sources.hcl.evaluator import Bound, Evaluator
from outpub.sources.hcl.expressions import Argument
from outpub.sources.hcl.files import Gap, SourceFiles, UnreadableError
from outpub.sources.hcl.modules import tidy
from outpub.sources.hcl.values import (
    OPAQUE,
    InvalidError,
    Opaque,
    SetOf,
    Term,
    UnsureError,
    is_settled,
    to_text,
)


@dataclass(slots=True, repr=False)
class Evaluation:
    """One root's evaluation in one environment."""

    files: SourceFiles
    folder: Path  # where relative paths start
    budget: limits.Budget = field(default_factory=limits.Budget)
    gaps: dict[str, Gap] = field(default_factory=dict)  # the first place at which each limit was passed
    read: dict[Path, None] = field(default_factory=dict)  # the files that functions have read

    def guarded(self, work: Callable[[], Term], file: Path, line: int) -> Term:
        """The result, or an unknown value if it fails."""
        try:
            value = work()
            self.budget.weigh(value)
        except (InvalidError, UnsureError):
            return OPAQUE
        except (limits.LimitError, RecursionError) as error:
            clause = str(error if isinstance(error, limits.LimitError) else limits.too_deep())
            self.gaps.setdefault(clause, Gap(file, line, f"{clause}, so this is not known. Simplify it."))
            return OPAQUE
        return value


class FileScope(Evaluator):
    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(evaluation.budget)
        self.evaluation = evaluation
        self._worked_out: dict[Hashable, Term] = {}

    def value_of(self, argument: Argument, file: Path, bound: Bound | None = None) -> Term:
        """No `try` around a reference to it catches its failure, so its risks are its own."""
        risks, depth = self.risks, self.budget.depth
        self.budget.depth += limits.LEVELS_A_REFERENCE - 1
        value = self.evaluation.guarded(
            lambda: self.evaluate(argument.expression, bound or {}), file, argument.line
        )
        self.risks, self.budget.depth = risks, depth
        return value

    def once(self, key: Hashable, work: Callable[[], Term]) -> Term:
        if key not in self._worked_out:
            self._worked_out[key] = OPAQUE  # for a value that refers to itself
            self._worked_out[key] = work()
        return self._worked_out[key]

    def call(self, name: str, arguments: list[Term]) -> Term:
        match name, arguments:
            case "file", [path]:
                return self._text(path)
            case "fileexists", [path]:
                # One that is missing may be made before Terraform runs.
                return (
                    self._path(path).name in self.evaluation.files.names_in(self._path(path).parent) or OPAQUE
                )
            case "fileset", [path, str(pattern)] if is_settled(pattern):
                return self._matching(self._path(path), pattern)
            case "templatefile", [path, given]:
                return self._filled(self._text(path), given)
            case "templatestring", [str(text), given] if is_settled(text):
                return self._filled(text, given)
        return super().call(name, arguments)

    def _path(self, path: Term) -> Path:
        if not is_settled(path):
            raise UnsureError
        return tidy(self.evaluation.folder / to_text(path))

    def _text(self, path: Term) -> str:
        self.budget.spend(100)
        try:
            text = self.evaluation.files.text(self._path(path))
        except UnreadableError:
            raise UnsureError from None
        self.budget.spend_on_text(len(text))
        self.evaluation.read[self._path(path)] = None
        return text

    def _matching(self, folder: Path, pattern: str) -> Term:
        *folders, last = pattern.split("/")
        if (
            "{" in pattern
            or "**" in folders[:-1]
            or {".", ".."} & {*folders}
            or not self.evaluation.files.holds(folder)
        ):
            return OPAQUE
        found = []
        for place, names in self.evaluation.files.walk(folder):
            self.budget.spend(10 + len(names))
            parts = place.relative_to(folder).parts
            is_deep = "**" in (last, *folders[-1:])
            fixed = [each for each in folders if each != "**"]
            is_at_depth = len(parts) == len(fixed) or (is_deep and len(parts) > len(fixed))
            if is_at_depth and all(map(fnmatch.fnmatchcase, parts, fixed)):
                found += ["/".join([*parts, name]) for name in names if fnmatch.fnmatchcase(name, last)]
        return SetOf(sorted(found))

    def _filled(self, template: str, given: Term) -> Term:
        from outpub.sources.hcl.syntax import parse_template

        if not isinstance(given, dict | Opaque):
            raise InvalidError
        self.budget.spend(len(template) // 4)
        return _TemplateScope(self.evaluation, given).evaluate(parse_template(template), {})


class _TemplateScope(FileScope):
    def __init__(self, evaluation: Evaluation, given: Term) -> None:
        super().__init__(evaluation)
        self._given = given

    def named(self, name: str) -> Term:
        return self._given.member(name) if isinstance(self._given, Opaque) else self._given.get(name, OPAQUE)
