"""The WorkflowTemplate's own commands, run in its own order by a small stand-in for Argo's controller."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.lab.programs import need, run
from tests.pipeline_repository import EXAMPLES, Repository, load

SPEC = load("argo-workflows/workflow-template.yaml")["spec"]
TEMPLATES = {template["name"]: template for template in SPEC["templates"]}
APPLIED = "steps.apply.outputs.parameters"
RENDERED = "Update the files that outpub renders"


class StepError(Exception):
    pass


def expand(text, context):
    return re.sub(r"\{\{(.*?)\}\}", lambda found: context[found[1]], text)


def values_of(parameters, prefix, context):
    return {f"{prefix}.{p['name']}": expand(p["value"], context) for p in parameters if "value" in p}


class Workflow:
    def __init__(self, outpub, repository, **parameters):
        self.env, self.repository, self.mutexes = outpub.env, repository, []
        self.context = {}
        self.globals = values_of(SPEC["arguments"]["parameters"], "workflow.parameters", {})
        for name, value in {"repository": repository.origin.as_uri(), **parameters}.items():
            assert f"workflow.parameters.{name}" in self.globals
            self.globals[f"workflow.parameters.{name}"] = value

    def submit(self, *names):
        """Runs the steps with these names, so that a test can put another run between them."""
        context = self.context = self.globals | self.context
        for [step] in TEMPLATES[SPEC["entrypoint"]]["steps"]:
            if step["name"] not in names:
                continue
            for item in json.loads(expand(step.get("withParam", "[{}]"), context)):
                scoped = context | {f"item.{name}": value for name, value in item.items()}
                given = values_of(
                    step.get("arguments", {}).get("parameters", []), "inputs.parameters", scoped
                )
                outputs = self._pod(TEMPLATES[step["template"]], given)
                context |= {f"steps.{step['name']}.outputs.parameters.{k}": v for k, v in outputs.items()}
        return self

    def commit_after(self, *runs):
        """The last step alone, as if this workflow had applied the branch and published what these did."""
        sources = [source for other in runs for source in json.loads(other.context[f"{APPLIED}.sources"])]
        commit = run("git", "rev-parse", "main", cwd=self.repository.origin).stdout.strip()
        self.context = {f"{APPLIED}.sources": json.dumps(sources), f"{APPLIED}.commit": commit}
        self.submit("commit")

    def _pod(self, template, given):
        context = self.globals | values_of(
            template["inputs"]["parameters"], "inputs.parameters", self.globals
        )
        context |= given
        work = str(self.repository.scratch())
        mutexes = template.get("synchronization", {}).get("mutexes", [])
        self.mutexes += [expand(mutex["name"], context) for mutex in mutexes]
        for container in [*template["initContainers"], template["script"]]:
            script = container.get("args") or ["-c", container["source"]]
            assert "{{" not in script[-1], "a parameter in a script lets its value run as code"
            env = self.env | {
                variable["name"]: expand(variable["value"], context) for variable in container["env"]
            }
            cwd = container["workingDir"].replace("/scratch", work, 1)
            done = run(*container["command"], *script, cwd=cwd, env=env, check=False)
            if done.returncode:
                raise StepError(done.stdout + done.stderr)
        return {
            output["name"]: Path(output["valueFrom"]["path"].replace("/scratch", work, 1)).read_text().strip()
            for output in template.get("outputs", {}).get("parameters", [])
        }


@pytest.fixture
def estate(outpub, open_backend, scope):
    """Three units of the Terragrunt example, without its hook, and with states that outlive each pod."""
    for program in ("terragrunt", "tofu", "jq"):
        need(program)
    ssm, repository, example = open_backend("ssm"), Repository(outpub), EXAMPLES / "terragrunt"
    names = ["modules/service/main.tf", "gitops/values.yaml"]
    names += [f"live/{unit}/terragrunt.hcl" for unit in ("addons/velero", "addons/karpenter", "rds")]
    files = {name: (example / name).read_text() for name in names}
    root = (example / "live/root.hcl").read_text()
    files["live/root.hcl"] = root[root.index("remote_state") :].replace(
        "${get_terragrunt_dir()}", f"{outpub.folder}/states/${{path_relative_to_include()}}"
    )
    config = (example / "outpub.yaml").read_text().replace("file://store.json?scope=prod", ssm.url(scope))
    files["outpub.yaml"] = re.sub(r".*roles\.(vpc|eks):.*\n", "", config)
    repository.push(files)
    run("git", "tag", "v1", "main", cwd=repository.origin)
    return ssm, repository


def test_overlapping_runs_publish_and_commit_and_a_whole_run_removes_a_manifest(outpub, estate, scope):
    ssm, repository = estate
    addons = Workflow(outpub, repository, tf_apply_dir="./live/addons/").submit("apply", "publish")
    units = ["addons-karpenter", "addons-velero"]
    assert sorted(ssm.dump(scope)) == [f"/{scope}/{u}/{key}" for u in units for key in ("role_arn", "token")]
    rds = Workflow(outpub, repository, tf_apply_dir="live/rds").submit("apply", "publish")
    assert ssm.get(f"{scope}/rds", "token")

    Workflow(outpub, repository, git_ref="v1").commit_after(rds)
    assert repository.log() == ["By hand"]

    def roles():
        values = yaml.safe_load(repository.show("gitops/values.yaml"))
        return sorted(name for name, arn in values["roles"].items() if arn)

    def manifests():
        return run("git", "ls-tree", "-r", "main", "gitops/externalsecrets", cwd=repository.origin).stdout

    # Both began at one commit, and they set neighbouring lines.
    rds.submit("commit")
    assert roles() == ["rds"]
    addons.submit("commit")
    assert roles() == ["karpenter", "rds", "velero"] and "billing_db.yaml" in manifests()
    assert addons.mutexes == [*(f"outpub-{scope.replace('/', '-')}-{unit}" for unit in units), "outpub.git"]
    assert repository.log() == [RENDERED, RENDERED, "By hand"]

    repository.push({"outpub.yaml": repository.show("outpub.yaml").replace("billing/db", "billing/new")})
    with pytest.raises(StepError, match="changed on main during this run"):
        rds.submit("commit")
    Workflow(outpub, repository).commit_after(addons, rds)
    assert "billing_new.yaml" in manifests() and "billing_db.yaml" not in manifests()


def test_a_folder_with_no_source_at_a_tag_stops_before_anything_is_applied(outpub, estate):
    with pytest.raises(StepError, match="has no source in modules"):
        Workflow(outpub, estate[1], git_ref="v1", tf_apply_dir="modules").submit("apply")
    assert not (outpub.folder / "states").exists()
