"""action.yml and the GitHub and GitLab examples: their own scripts, run in order by a small stand-in runner."""

import json
import re
import sys
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from tests.fakes.github import Comments
from tests.lab.front import Front, Reply
from tests.lab.isolation import ROOT
from tests.lab.product import CANARY, Secret, assert_no_secret, state
from tests.lab.programs import need, run
from tests.pipeline_repository import PIP_OFFLINE, Repository, bash, infrastructure, load

ACTION = load("../action.yml")
INSTALL, RUN = (step for step in ACTION["runs"]["steps"] if "run" in step)
RENDERED = "Update the files that outpub renders"


def expand(text, context):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: str(context[found[1]]), text)


def github_step(step, cwd, env, context):
    env = env | {name: expand(value, context) for name, value in step.get("env", {}).items()}
    assert "${{" not in step["run"], "an expression in a script lets its value run as code"
    return bash(step["run"], cwd / expand(step.get("working-directory", "."), context), env)


def action_step(step, cwd, env, **inputs):
    """The step's result, and the action's outputs."""
    inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context["steps.python.outputs.python-path"] = sys.executable
    written = Path(env["RUNNER_TEMP"], "outputs")
    written.write_text("")
    done = github_step(step, cwd, env | {"GITHUB_OUTPUT": str(written)}, context)
    outputs = dict(line.split("=", 1) for line in written.read_text().splitlines())
    context = {f"steps.run.outputs.{name}": outputs.get(name, "") for name in ACTION["outputs"]}
    return done, {name: expand(spec["value"], context) for name, spec in ACTION["outputs"].items()}


class GitHub:
    """Other people's actions are skipped, and the API is a fake that keeps the comments."""

    example = "github-actions"

    def __init__(self, outpub, repository):
        self.outpub, self.repository, self.comments = outpub, repository, Comments()
        self.event = {"pull_request": {"number": 7}}

    def job(self, name, cwd, **inputs):
        """Whether it passed, its log, and the newest comment."""
        temp = self.repository.scratch()
        (temp / "event.json").write_text(json.dumps(self.event))
        self.summary = temp / "summary"
        env = self.outpub.env | {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(self.summary)}
        env |= {"GITHUB_EVENT_PATH": str(temp / "event.json"), "GITHUB_REPOSITORY": "acme/shop"}
        env |= {"GITHUB_WORKFLOW": name, "GITHUB_JOB": name, "GITHUB_WORKSPACE": str(cwd)}
        context = {"runner.temp": temp, "github.token": "token"}
        passed, log = True, ""
        with Front(self.comments) as api:
            env["GITHUB_API_URL"] = api.url
            for step in load(f"{self.example}/{name}.yml")["jobs"][name]["steps"]:
                if not passed:
                    break
                if "/outpub@" in step.get("uses", ""):
                    given = {k: "true" if v is True else expand(v, context) for k, v in step["with"].items()}
                    done, _ = action_step(RUN, cwd, env, **given | {"token": CANARY} | inputs)
                elif "run" in step:
                    done = github_step(step, cwd, env, context)
                else:
                    continue
                passed, log = done.returncode == 0, log + done.stdout + done.stderr
        return passed, log, self.comments.all[-1]["body"] if self.comments.all else None


class GitLab:
    """The API is a fake that takes one note: https://docs.gitlab.com/api/notes/"""

    example = "gitlab-ci"

    def __init__(self, outpub, repository):
        self.outpub, self.repository = outpub, repository

    def job(self, name, cwd):
        pipeline = load(f"{self.example}/.gitlab-ci.yml")
        job = pipeline[pipeline[name]["extends"]] | pipeline[name]
        run("git", "checkout", "--detach", cwd=cwd)
        commit = run("git", "rev-parse", "HEAD", cwd=cwd).stdout.strip()
        with Front(lambda request: Reply(201, {})) as api:
            env = self.outpub.env | dict.fromkeys(job["id_tokens"], CANARY)
            env |= {"CI_API_V4_URL": api.url, "CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_IID": "7"}
            env |= {"CI_REPOSITORY_URL": self.repository.origin.as_uri(), "CI_DEFAULT_BRANCH": "main"}
            env |= {"NOTE_TOKEN": "note-token", "TMPDIR": str(self.repository.scratch())}
            env |= {"CI_PROJECT_DIR": str(cwd), "CI_COMMIT_SHA": commit}
            # A runner clones as another user than the job's. Only the stand-in for the server is trusted.
            trusted = Path(env["TMPDIR"], "gitconfig")
            trusted.write_text(f"[safe]\ndirectory = {self.repository.origin}\n")
            env |= {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": str(trusted)}
            done = bash("\n".join(job["before_script"] + job["script"]), cwd, env)
            need("curl")
            assert bash("\n".join(job.get("after_script", [])), cwd, env).returncode == 0
        comment = None
        for request in api.requests:
            assert (request.method, request.path) == ("POST", "/projects/3/merge_requests/7/notes")
            assert request.headers["PRIVATE-TOKEN"] == "note-token"
            [comment] = parse_qs(request.body.decode())["body"]
            assert comment == (cwd / job["artifacts"]["paths"][0]).read_text()
        return done.returncode == 0, done.stdout + done.stderr, comment


@pytest.mark.parametrize("service", [GitHub, GitLab])
def test_a_request_gets_its_plan_and_a_merge_publishes_and_commits(service, outpub, open_backend, scope):
    need("terraform")
    ssm, repository = open_backend("ssm"), Repository(outpub)
    ci = service(outpub, repository)
    repository.push(infrastructure(outpub, ci.example, ssm.url(scope)))

    passed, log, comment = ci.job("plan", repository.checkout("main"))
    assert passed, log
    assert f"+ /{scope}/infra/db_password" in comment and not ssm.front.requests
    assert_no_secret(comment)

    # Pushed after the checkout, as by an earlier run: a rebase would conflict with it.
    checkout, manifest = repository.checkout("main"), "gitops/externalsecrets/billing_db.yaml"
    earlier = repository.checkout("main")
    outpub.write(earlier / "infra.tfstate", state({"db_host": "old", "db_password": Secret()}))
    config = (earlier / "outpub.yaml").read_text()
    config = config.replace("infra: infra", "infra: infra.tfstate").replace("DB_HOST", "OLD_HOST")
    outpub("render", "--config", outpub.write(earlier / "outpub.yaml", config))
    repository.push({"README.md": "Kept.", manifest: (earlier / manifest).read_text()})
    passed, log, _ = ci.job("publish", checkout)
    assert passed, log
    assert ssm.get(f"{scope}/infra", "db_password") == CANARY
    assert repository.log() == [RENDERED, "By hand", "By hand"]
    assert f"/{scope}/infra/db_host" in repository.show(manifest)
    assert "OLD_HOST" not in repository.show(manifest) and repository.show("README.md") == "Kept."

    # The state is settled, so from here on `terraform apply` has nothing to do and only prints its help.
    outpub.env["TF_CLI_ARGS_apply"] = "-help"
    ssm.front.requests.clear()
    passed, log, _ = ci.job("publish", repository.checkout("main"))
    assert passed, log
    assert not ssm.writes() and len(repository.log()) == 3

    # A run must not undo the files of a config newer than its own.
    checkout = repository.checkout("main")
    newer = {name: repository.show(name).replace("DB_HOST", "HOST") for name in ("outpub.yaml", manifest)}
    repository.push(newer)
    passed, log, _ = ci.job("publish", checkout)
    assert passed, log
    assert not ssm.writes() and repository.show(manifest) == newer[manifest]

    repository.push(infrastructure(outpub, ci.example, ssm.url(scope), "db_address"), branch="rename")
    passed, log, comment = ci.job("plan", repository.checkout("rename"))
    assert not passed and "It looks renamed to db_address" in comment


def test_the_action_installs_from_its_own_checkout(outpub, tmp_path):
    path = tmp_path / "path"
    env = PIP_OFFLINE | {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_PATH": str(path),
    }
    done, _ = action_step(INSTALL, outpub.folder, env, extras="gpc")
    assert done.returncode == 1 and "extras takes" in done.stdout

    done, _ = action_step(INSTALL, outpub.folder, env, extras="gcp, azure")
    assert done.returncode == 0, done.stderr
    program, _ = sorted(Path(path.read_text().strip()).iterdir())
    assert program.resolve().is_relative_to(tmp_path)
    assert run(program, "--version", env=PIP_OFFLINE).stdout.startswith("outpub ")


@pytest.mark.parametrize(
    ("args", "code", "fails", "said"),
    [
        ('plan "my state" --to "file://s.json?scope=$HOME&layout=bundle"', "0", False, "+ $HOME#a"),
        ("plan 'my state'\n  --to file://s.json --detailed-exitcode", "2", False, "+ a"),
        ("plan missing --to file://s.json", "1", True, None),
        ("plan 'unclosed", "1", True, None),
    ],
)
def test_the_action_passes_its_arguments_unexpanded_and_reports_the_status(
    outpub, tmp_path, args, code, fails, said
):
    outpub.write("below/my state", state({"a": "1"}))
    inputs = {"args": args, "working-directory": "below"}
    done, outputs = action_step(RUN, outpub.folder, {"RUNNER_TEMP": str(tmp_path)}, **inputs)
    assert (outputs["exit-code"], bool(done.returncode)) == (code, fails)
    assert "Traceback" not in done.stderr
    assert said in Path(outputs["report"]).read_text() if said else not outputs["report"]
