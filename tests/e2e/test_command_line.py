"""Exit codes, streams, formats and terminals."""

import os
import pty
import subprocess

import pytest

import outpub as library
from outpub.cli import COMMANDS
from tests.lab.product import CANARY, SAMPLES, Secret, sdks_imported_by, state
from tests.lab.programs import run
from tests.lab.project import EKS

TO = ("--to", "file://store.json?scope=prod/eks")


def on_a_terminal(*arguments, typed="", **env):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **env}
    with subprocess.Popen(
        ["outpub", *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:
            pass  # Linux's way to say that the other end closed
    os.close(ours)
    return process.returncode, screen.decode()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(outpub, command):
    assert "Example" in outpub(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nonsense"], "No such command"),
        (["--nonsense"], "No such option"),
        (["plan", "--nonsense"], "No such option"),
        (["plan"], "outpub.yaml: there is no such file"),
        (["plan", "eks.tfstate"], "Add --to URL"),
        (["plan", "eks.tfstate", "--to", "ssm://"], "names no scope"),
        (["plan", "eks.tfstate", "--to", "prod/eks"], "must start with a scheme"),
        (["plan", "eks.tfstate", *TO, "--env", "prod"], "--env needs a config"),
        (["plan", "eks.tfstate", *TO, "--secret", ""], "--secret is empty"),
        (["plan", "--out", "x"], "--out goes with SOURCE and --to"),
        (["apply", "eks.tfstate", "--to", "ssm://a", "--to", "ssm://a/?tag.b=c"], "is named twice"),
        (["plan", "--var", "x"], "NAME=VALUE"),
        (["destroy", *TO], "Pass --yes"),
        (["render", "eks.tfstate", *TO, "--check"], "Pass --out DIR"),
        (["apply", "eks.tfstate", "--to", "file://rds.tfstate"], "is not an outpub file store"),
    ],
)
def test_bad_usage_exits_1_and_says_what_to_do(project, outpub, arguments, message):
    before, result = project.files(), outpub(*arguments, code=1)
    assert message in result.stderr and result.stdout == ""
    assert project.files() == before


def test_plan_writes_nothing_and_exits_2_only_when_asked(project, outpub):
    before = project.files()
    outpub("plan", "eks.tfstate", *TO, "--out", "out")
    outpub("plan", "eks.tfstate", *TO, "--detailed-exitcode", code=2)
    assert project.files() == before
    outpub("apply", "eks.tfstate", *TO)
    assert outpub("plan", "eks.tfstate", *TO, "--detailed-exitcode").stdout.endswith("No changes.\n")
    assert (project.folder / "store.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_a_plain_change_is_a_diff_and_a_sensitive_one_is_only_named(project, outpub, form):
    outpub("apply", "eks.tfstate", *TO)
    project.outputs("eks", EKS | {"cluster_name": "new-eks", "token": Secret("rotated-secret")}, serial=2)
    shown = outpub("plan", "eks.tfstate", *TO, "--format", form, "-v").text
    assert all(part in shown for part in ("prod-eks", "new-eks", "prod/eks/token", "sensitive"))
    assert "rotated-secret" not in shown


def test_a_refused_run_still_prints_its_whole_report(project):
    report = project.run("secrets: {a/b: {data: {A: eks.gone}}}", "apply", "--format", "json", code=3).json
    assert [refusal["guard"] for refusal in report["refusals"]] == ["missing-output"]
    assert report["summary"]["create"] == 7 and not any(change["done"] for change in report["changes"])


def test_an_output_cannot_drive_a_terminal_or_break_out_of_markdown(project, outpub):
    project.outputs("eks", {"x": "\x1b[2J\n::error::boo\n```\n@everyone <img>"})
    text = outpub.process("plan", "eks.tfstate", *TO).stdout
    assert "\x1b" not in text and not any(line.lstrip().startswith("::") for line in text.splitlines())
    before, inside, after = outpub("plan", "eks.tfstate", *TO, "--format", "markdown").stdout.split("````")
    assert "@everyone" in inside and "@" not in before + after


def test_a_huge_markdown_report_still_fits_a_comment(project, outpub):
    project.outputs("eks", {f"output{number}": "x" * 300 for number in range(500)})
    comment = outpub("plan", "eks.tfstate", *TO, "--format", "markdown").stdout
    assert len(comment) < 65536 and "500 to create" in comment and comment.count("```") == 2


def test_colour_and_progress_show_on_a_terminal_only(project, outpub):
    _, screen = on_a_terminal("apply", "eks.tfstate", *TO)
    assert "\x1b[32m" in screen and "5/5" in screen
    assert "\x1b" not in on_a_terminal("plan", "rds.tfstate", "--to", "file://other.json", NO_COLOR="1")[1]
    piped = outpub.process("apply", "rds.tfstate", "--to", "file://other.json")
    assert "\x1b" not in piped.stdout and piped.stderr == ""


@pytest.mark.parametrize(("answer", "code", "left"), [("n\n", 1, 5), ("y\n", 0, 0)])
def test_destroy_asks_on_a_terminal(project, outpub, answer, code, left):
    outpub("apply", "eks.tfstate", *TO)
    status, screen = on_a_terminal("destroy", *TO, typed=answer)
    assert (status, len(project.stored())) == (code, left) and "prod/eks/token" in screen


def test_the_shell_completes_commands_and_flags():
    def complete(line):
        words = {"_OUTPUB_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return run("outpub", env=words).stdout.split()

    assert complete("outpub ren") == ["plain,render"]
    assert complete("outpub apply --ad") == ["plain,--adopt"]


def test_sources_lists_scopes_without_reading_state(project):
    (project.folder / "eks.tfstate").unlink()
    rows = project.run("", "sources", "--format", "json").json
    assert [(row["name"], row["from"], row["scopes"]) for row in rows] == [
        ("eks", "eks.tfstate", ["prod/eks"]),
        ("rds", "rds.tfstate", ["prod/rds"]),
    ]


def test_sources_hides_a_signed_query(project):
    head = "version: 1\nsources: {eks: 'https://state.example/eks?X-Amz-Signature=${sig}'}\n"
    assert "state.example/eks" in project.run("", "sources", "--var", f"sig={CANARY}", head=head).stdout


def test_a_bug_is_reported_without_its_message(project, monkeypatch):
    from click.testing import CliRunner

    from outpub.cli import cli

    def fail(*_):
        raise ValueError(CANARY)

    monkeypatch.setattr("outpub.publishing.inputs.with_options", fail)
    result = CliRunner().invoke(cli, ["outputs", "eks.tfstate"])
    assert result.exit_code == 1 and "ValueError" in result.stderr and CANARY not in result.output


@pytest.mark.parametrize("arguments", [["--help"], ["validate"], ["render"]], ids=" ".join)
def test_no_cloud_sdk_is_imported_without_need(project, arguments):
    urls = ["ssm://a", "secretsmanager://a", "vault://secret/a", "gcp://acme-prod/a", "azure://acme/a"]
    stores = ", ".join(f"s{number}: '{url}'" for number, url in enumerate(urls))
    project.config(
        "secrets: {a/b: {all: eks}}", f"version: 1\nsources: {{eks: eks.tfstate}}\nstores: {{{stores}}}\n"
    )
    assert sdks_imported_by(*arguments) == []


class TestPythonApi:
    def test_is_small(self):
        assert library.__all__ == [
            "Check",
            "IncompleteError",
            "OutpubError",
            "RefusedError",
            "Report",
            "Verification",
            "apply",
            "check",
            "destroy",
            "plan",
            "render",
            "verify",
        ]

    def test_runs_the_whole_life_of_a_scope(self, project):
        source, to = SAMPLES / "terraform.tfstate", TO[1]
        assert library.plan(source, to=to).has_changes
        report = library.apply(source, to=[to], secret="apps/eks", out="out")
        assert [change.done for change in report.changes] == [True] * 18
        assert "FAKE" not in repr(report)
        assert not library.render(source, to=to, secret="apps/eks", out="out", check=True).has_changes
        assert "kind: ExternalSecret" in library.render(source, to=to).manifests
        assert len(library.destroy(to=to).changes) == 18 and project.stored() == {}

    def test_raises_what_a_guard_refuses(self, project, outpub):
        library.apply("eks.tfstate", to=TO[1])
        outpub.write("other.tfstate", state(EKS))
        with pytest.raises(library.RefusedError) as refused:
            library.apply("other.tfstate", to=TO[1])
        assert {refusal.guard for refusal in refused.value.report.refusals} == {"not-ours"}
        assert library.apply("other.tfstate", to=TO[1], adopt=True).has_changes

    @pytest.mark.parametrize("key", ["only", "store", "to"])
    def test_an_empty_choice_is_not_everything(self, project, key):
        project.run("")
        with pytest.raises(library.OutpubError, match="chooses nothing"):
            library.destroy(**{key: iter([])})
        assert len(project.stored()) == 7

    @pytest.mark.parametrize(
        "wrong", [{"prune": "false"}, {"adopt": "no"}, {"allow_stale": 1}, {"max_deletes": -1}]
    )
    def test_a_permission_of_the_wrong_type_grants_nothing(self, project, wrong):
        with pytest.raises(library.OutpubError, match=f"{next(iter(wrong))} is .*Pass"):
            library.apply("eks.tfstate", to=TO[1], **wrong)

    def test_refuses_a_misspelt_argument(self):
        with pytest.raises(TypeError, match="sensitiv"):
            library.plan("eks.tfstate", to=TO[1], sensitiv=["x"])
