"""The docs are true: transcripts are replayed, configs validated, commands parsed and links followed."""

import json
import re
import shlex
import shutil
from textwrap import dedent

import click
import pytest

from outpub.cli import COMMANDS, cli
from outpub.provider.schema import RESOURCE
from tests.lab.isolation import ROOT
from tests.lab.product import assert_no_secret
from tests.lab.programs import run

PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *(page for top in ("docs", "examples", "terraform-module") for page in (ROOT / top).rglob("*.md")),
    ]
)


def blocks(page, *languages):
    found = re.findall(r"^( *)```(\w+)\n(.*?)^\1```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, dedent(text)) for _, language, text in found if language in languages]


def is_config(text):
    return bool(re.match(r"(#.*\n)*version: 1\b", text))


def pages(keep):
    return pytest.mark.parametrize(
        "page", list(filter(keep, PAGES)), ids=lambda page: str(page.relative_to(ROOT))
    )


def outpub_commands(page):
    for _, text in blocks(page, "sh", "bash"):
        for line in text.replace("\\\n", " ").splitlines():
            for found in re.findall(r"(?:^|[|&;] *)outpub ((?:'[^']*'|\"[^\"]*\"|[^|&;>])*)", line.strip()):
                yield shlex.split(found, comments=True)


@pages(lambda page: blocks(page, "console"))
def test_a_transcript_prints_what_it_shows(page, outpub, open_backend):
    """Each page starts with the example's state as terraform.tfstate, and empty stores."""
    shutil.copy(ROOT / "examples/eks-platform/example.tfstate", outpub.folder / "terraform.tfstate")
    if "examples/existing-estate" in page.read_text():
        shutil.copytree(ROOT / "examples/existing-estate", outpub.folder, dirs_exist_ok=True)
        for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments)
    open_backend("ssm")
    open_backend("vault2")
    try:
        for language, text in blocks(page, "console", "yaml"):
            if is_config(text):
                outpub.write("outpub.yaml", text)
            for command, shown in re.findall(
                r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text * (language == "console"), re.M
            ):
                printed = run("sh", "-c", f"{{ {command}\n}} 2>&1", env=outpub.env, check=False).stdout
                assert_no_secret(printed)
                # A line of ... stands for any number of lines.
                pattern = "".join(
                    "(?:.*\n)*" if line.strip() == "..." else re.escape(line) + "\n"
                    for line in shown.splitlines()
                )
                assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"
    finally:
        outpub("destroy", "--yes", "--to", "ssm://prod/eks", "--to", "vault://secret/prod/eks")


@pages(lambda page: any(is_config(text) for _, text in blocks(page, "yaml")))
def test_each_config_is_valid(page, outpub):
    for _, text in blocks(page, "yaml"):
        if is_config(text):
            outpub.write("outpub.yaml", text)
            outpub("validate")


@pages(lambda page: list(outpub_commands(page)))
def test_each_command_is_one_that_outpub_takes(page, outpub):
    for name, *arguments in outpub_commands(page):
        assert name in (*COMMANDS, "--help", "--version")
        if name in COMMANDS:
            cli.get_command(None, name).make_context(name, arguments)


@pages(lambda page: "](" in page.read_text())
def test_each_link_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                target
            )


def test_the_readme_leads_to_every_page():
    linking = "".join(page.read_text() for page in (ROOT / "README.md", ROOT / "docs/reference/stores.md"))
    assert [page for page in (ROOT / "docs").rglob("*.md") if f"/{page.name})" not in linking] == []


def test_the_reference_has_every_flag_and_config_key():
    def text_of(*names):
        return "".join((ROOT / f"docs/reference/{name}.md").read_text() for name in names)

    assert all(f"`{each.name}`" in text_of("provider") for each in RESOURCE.block.attributes)
    commands, config = text_of("commands", "check"), text_of("config", "entries")
    options = [
        p for name in COMMANDS for p in cli.get_command(None, name).params if isinstance(p, click.Option)
    ]
    assert {
        option.opts[-1] for option in options if not re.search(rf"{option.opts[-1]}[ `]", commands)
    } == set()
    schema = json.loads((ROOT / "outpub.schema.json").read_text())
    keys = {key for block in (schema, *schema["$defs"].values()) for key in block["properties"]}
    assert {key for key in keys if f"`{key}`" not in config} == set()
