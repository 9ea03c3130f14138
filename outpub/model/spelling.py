"""Whether one name is probably a slip for another."""

import re

_LONGEST = 200  # nobody types a longer name, and comparing takes quadratic time


def folded(name: str) -> str:
    """The name in a form that compares without regard to case, or to - and _."""
    return re.sub(r"[-_]", "", name).casefold()


def is_within_edits(glob: str, name: str, edits: int) -> bool:
    """Whether the glob would match after so many letters were added, dropped, changed or swapped."""
    if max(len(glob), len(name)) > _LONGEST:
        return False
    # costs[j] is the fewest edits by which the glob so far matches name[:j].
    costs = list(range(len(name) + 1))
    earlier = costs
    for i, letter in enumerate(glob):
        row = [costs[0] + (letter != "*")]
        for j, other in enumerate(name):
            if letter == "*":
                row.append(min(row[j], costs[j + 1]))
                continue
            options = [costs[j] + (letter not in ("?", other)), costs[j + 1] + 1, row[j] + 1]
            if i and j and (glob[i - 1], letter) == (other, name[j - 1]):
                options.append(earlier[j - 1] + 1)
            row.append(min(options))
        earlier, costs = costs, row
    return costs[-1] <= edits
