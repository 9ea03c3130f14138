"""The errors that users see. A message names the place, the cause and the remedy, and never a value."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class OutpubError(Exception):
    """One or more problems, each a line that is safe to print."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class ConfigError(OutpubError):
    """The config, a flag or a URL is wrong."""


class LineError(ConfigError):
    """A problem in text whose file only the caller knows: see `in_file`."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
        self.line = line
        self.problem = problem


class SourceError(OutpubError):
    """Outputs could not be read."""


class StoreError(OutpubError):
    """A store refused a request, and would refuse it again."""


class TransientError(StoreError):
    """The request may succeed if repeated, and may already have been carried out."""


class ThrottledError(TransientError):
    """The store asked us to slow down."""

    def __init__(self, problem: str, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class SettlingError(TransientError):
    """The store is at work on the entry, which can take minutes."""


class UnreachableError(TransientError):
    """No connection or no reply. Retried only briefly until the address has answered once."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    # Comparing takes quadratic time, and nobody mistypes a word this long.
    matches = difflib.get_close_matches(word, list(known), n=1) if len(word) <= 200 else []
    return f" Did you mean {matches[0]}?" if matches else ""


@contextmanager
def in_file(name: object) -> Iterator[None]:
    """Start each problem with the file's name."""
    try:
        yield
    except LineError as error:
        raise ConfigError(f"{name}:{error.line}: {error.problem}") from None
    except ConfigError as error:
        raise ConfigError(*(f"{name}: {problem}" for problem in error.problems)) from None


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional SDK."""
    try:
        yield
    except ImportError:
        raise OutpubError(
            f"{purpose} needs outpub's {extra} extra. Install it with: pip install 'outpub[{extra}]' "
            f"(in a checkout: pip install '.[{extra}]')"
        ) from None


def bug_report(error: Exception) -> str:
    """Describes an unexpected error. Its message could hold a value, so only its type and place are told."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{frame.name}:{frame.lineno}" for frame in reversed(frames[-6:]))
    return f"this is a bug in outpub. Please report it: {type(error).__name__} in {places}"
