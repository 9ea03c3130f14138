"""Streams that are full, closed or read by a CI runner, and what a killed run leaves on disk."""

import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from outpub.reports.runner_commands import inert_yaml
from tests.lab.product import CANARY, Secret, state
from tests.lab.programs import run

TO = "file://store/outputs.json?scope=prod/eks"
APPLY = f"outpub apply s.tfstate --to '{TO}' --verbose"
COMMAND = re.compile(r"^\s*::|##(vso)?\[", re.MULTILINE)
FORGED = "##[error]forged\n  ::error::forged\n##vso[task.complete]"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{APPLY} > /dev/full", "No space left"),
        (f"{APPLY} >&-", "Bad file descriptor"),
        ("outpub --help > /dev/full", "No space left"),
    ],
)
def test_a_result_that_cannot_be_written_is_a_plain_error(outpub, line, cause):
    outpub.write("s.tfstate", state({"host": "db"}))
    done = run("bash", "-c", line, check=False)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"error: cannot write to standard output: {cause}")


@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
def test_a_log_that_cannot_be_written_stops_nothing(outpub, redirection):
    outpub.write("s.tfstate", state({"host": "db"}))
    assert "1 created" in run("bash", "-c", f"{APPLY} {redirection}").stdout


def test_the_next_run_removes_the_scratch_file_of_a_killed_one_even_if_it_changes_nothing(outpub):
    outpub("apply", outpub.write("s.tfstate", state({"token": Secret()})), "--to", TO)
    outpub.write("store/.outpub-0123456789abcdef.tmp", CANARY)
    outpub.write("store/.outpub-notes.tmp", "somebody's own")
    outpub("apply", "s.tfstate", "--to", TO)
    left = sorted(path.name for path in (outpub.folder / "store").iterdir())
    assert left == [".outpub-notes.tmp", "outputs.json"]


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
@pytest.mark.parametrize("command", [("plan", "--to", TO), ("outputs",)], ids=["plan", "outputs"])
def test_no_output_is_a_command_to_a_runner(outpub, command, form):
    source = outpub.write("s.json", state({"note": FORGED, "::error::name": "x"}, lineage=None))
    shown = outpub(*command, source, "--format", form)
    assert "forged" in shown.text and not COMMAND.search(shown.text)
    if form == "json":
        assert json.dumps(FORGED) in json.dumps(shown.json)


def test_substitute_prints_the_exact_value_and_no_command(outpub):
    outpub("apply", outpub.write("s.tfstate", state({"note": FORGED})), "--to", TO)
    manifest = "kind: ConfigMap\ndata:\n  note: <path:prod/eks#note>\n  after: x\n"
    shown = outpub("substitute", "-", "--from", "file://store/outputs.json", stdin=manifest).stdout
    assert not COMMAND.search(shown) and yaml.safe_load(shown)["data"] == {"note": FORGED, "after": "x"}


TEXTS = st.lists(st.sampled_from(["::", "##[", "\n", " ", "a", "\\", '"', "é", "😀"]), max_size=8).map(
    "".join
)


@given(
    st.dictionaries(TEXTS, TEXTS | st.lists(TEXTS, max_size=2), max_size=3), st.sampled_from([None, "|", "'"])
)
def test_printed_yaml_keeps_its_meaning(data, style):
    text = inert_yaml(yaml.safe_dump(data, default_style=style, allow_unicode=True))
    assert yaml.safe_load(text) == data and not COMMAND.search(text)
