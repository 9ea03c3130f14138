"""A path in a values file, as in `helm --set`, and with list items chosen by name."""

import json
import re
from itertools import islice

from outpub.model.errors import ConfigError
from outpub.model.references import Chosen, Steps, steps_in

MOST_STEPS = 50
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_STEP = re.compile(
    rf"""\.(?P<key>(?:\\+\.|[^\s.\[\]"])++)
    | \[(?P<index>[0-9]{{1,9}})\]
    | \.?(?:\[|(?<=\.))(?P<quoted>{_QUOTED})\]?
    | \[(?P<member>[\w.-]++)[ ]*+==?[ ]*+(?P<text>{_QUOTED}|'[^']*+'|[^\]"']++)\]""",
    re.VERBOSE,
)


def parse_path(text: str) -> Steps:
    found = steps_in(text, _STEP, _step, '.member, [0], [name=TEXT] or ["odd.key"]')
    steps = tuple(islice(found, MOST_STEPS + 1))
    if len(steps) > MOST_STEPS:
        raise ConfigError(f"this path passes the limit of {MOST_STEPS} steps. Shorten it.")
    return steps


def _step(match: re.Match[str]) -> str | int:
    if match["key"]:
        # A path that went through a shell or through Terraform has its backslashes doubled.
        return re.sub(r"\\+\.", ".", match["key"])
    if match["index"]:
        return int(match["index"])
    if match["quoted"]:
        if ("[" in match[0][:2]) != match[0].endswith("]"):
            raise ValueError
        return _unquoted(match["quoted"].replace("\\.", "."))
    return Chosen(f"{match['member']}={_unquoted(match['text'])}")


def _unquoted(text: str) -> str:
    return str(json.loads(text).encode().decode()) if text.startswith('"') else text.strip("'")
