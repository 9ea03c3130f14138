"""The CronJob against a real Kubernetes API, and the Dockerfile's commands without a container engine."""

import json
import re
import shutil

import yaml

from tests.lab.isolation import ROOT
from tests.lab.product import CANARY, state
from tests.lab.programs import run
from tests.pipeline_repository import EXAMPLES, PIP_OFFLINE, bash

DOCKERFILE = re.findall(
    r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE
)
CONTROLLED = """
terraform {
  backend "kubernetes" {}
}
variable "token" { sensitive = true }
output "cluster_name" { value = "prod" }
output "token" {
  value     = var.token
  sensitive = true
}
"""


def test_the_cronjob_is_accepted_and_its_account_can_publish_the_state(outpub, kube, open_backend, scope):
    ssm, namespace = open_backend("ssm"), kube.namespace()
    kube.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    text = (EXAMPLES / "cronjob" / "cronjob.yaml").read_text()
    text = text.replace("flux-system", namespace).replace("ssm://prod/eks", f"ssm://{scope}")
    kube.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", "-", stdin=text)

    # tofu-controller's default backend: the object's name as the suffix, in the object's namespace.
    outpub.write("main.tf", CONTROLLED)
    backend = {"secret_suffix": "eks", "namespace": namespace, "config_path": kube.kubeconfig}
    run("tofu", "init", *(f"-backend-config={name}={value}" for name, value in backend.items()))
    run("tofu", "apply", "-auto-approve", env={"TF_VAR_token": CANARY})

    pod = kube.get("cronjob", "outpub-eks", namespace)["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    kubeconfig = yaml.safe_load(kube.kubeconfig.read_text())
    token = kube.kubectl("create", "token", pod["serviceAccountName"], "-n", namespace).stdout.strip()
    kubeconfig["users"][0]["user"] = {"token": token}
    env = {"KUBECONFIG": str(outpub.write("kubeconfig", yaml.safe_dump(kubeconfig)))}
    arguments = pod["containers"][0]["args"]
    outpub(*arguments, env=env)
    assert (ssm.get(scope, "cluster_name"), ssm.get(scope, "token")) == ("prod", CANARY)
    assert [ssm.describe(scope, key)["Type"] for key in ("cluster_name", "token")] == [
        "String",
        "SecureString",
    ]

    ssm.front.requests.clear()
    outpub(*arguments, env=env)
    assert not ssm.writes()

    # What spec.workspace leaves in the default workspace. The Role does not let the job look for others.
    run("tofu", "destroy", "-auto-approve", env={"TF_VAR_token": CANARY})
    assert "?workspace=NAME" in outpub(*arguments, env=env, code=1).stderr


def test_the_dockerfiles_commands_install_a_working_outpub(outpub, tmp_path):
    """/opt and /usr/local are moved to a scratch folder, and only what .dockerignore lets in is at hand."""
    context, source, image = tmp_path / "context", tmp_path / "src", tmp_path / "image"
    for pattern in re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        for path in ROOT.glob(pattern):
            (context / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, context / path.relative_to(ROOT))
    (image / "usr/local/bin").mkdir(parents=True)
    source.mkdir()
    env = dict(PIP_OFFLINE)
    for instruction, rest in DOCKERFILE:
        if instruction == "ARG":
            env.update([rest.split("=", 1)])
        elif instruction == "COPY" and not rest.startswith("--from"):
            *names, target = rest.split()
            run("cp", "-R", *names, source / target, cwd=context)
        elif instruction == "RUN" and "apt-get" not in rest:
            done = bash(re.sub(" (/opt|/usr/local)/", rf" {image}\1/", rest), source, env)
            assert done.returncode == 0, done.stderr

    final = dict(DOCKERFILE)
    [entrypoint] = json.loads(final["ENTRYPOINT"])
    program = image / "usr/local/bin" / entrypoint
    assert "substitute" in run(program, *json.loads(final["CMD"]), env=env).stdout
    done = run(program, "apply", "-", "--to", "file://store.json", stdin=state({"a": "1"}), env=env)
    assert "1 created" in done.stdout
    assert re.fullmatch("[1-9][0-9]*:[0-9]+", final["USER"]), "runAsNonRoot needs a number other than 0"
