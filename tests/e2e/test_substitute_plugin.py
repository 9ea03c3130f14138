"""The Argo CD plugin in examples/argocd-plugin."""

import shutil
from base64 import b64decode
from pathlib import Path

import pytest
import yaml

from tests.lab.product import CANARY, Secret, state
from tests.lab.programs import need, run

EXAMPLE = Path(__file__).parents[2] / "examples/argocd-plugin"
REPO_SERVER = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  template:
    spec:
      containers:
        - name: argocd-repo-server
          image: quay.io/argoproj/argocd:v3.4.0
          securityContext:
            {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
             seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}]
"""


@pytest.fixture
def generate(outpub):
    need("kustomize")
    outpub("apply", "-", "--to", "file://store.json?scope=app", stdin=state({"token": Secret()}))
    step = yaml.safe_load((EXAMPLE / "plugin.yaml").read_text())["spec"]["generate"]
    env = {
        "OUTPUB_FROM": f"file://{outpub.folder}/store.json",
        "ARGOCD_APP_NAME": "team_shop",
        "ARGOCD_APP_NAMESPACE": "apps",
    }
    return lambda cwd=".", **more: run(*step["command"], *step["args"], cwd=cwd, env=env | more, check=False)


def test_the_plugin_fills_what_kustomize_generates(outpub, generate):
    password = "x" * 80 + "<path:app#token>"  # long enough for kustomize to wrap its base64
    outpub.write("kustomization.yaml", f"secretGenerator: [{{name: db, literals: ['password={password}']}}]")
    assert b64decode(yaml.safe_load(generate().stdout)["data"]["password"]).decode() == "x" * 80 + CANARY


def test_the_plugin_fills_a_chart_and_a_plain_folder(outpub, generate):
    need("helm")
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {a: '%s'}\n"
    outpub.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    outpub.write("chart/templates/a.yaml", secret % ("'{{ .Release.Name }}'", "{{ .Values.a }}"))
    outpub.write("plain/a.yaml", secret % ("shop", "<path:app#token>"))
    for done in (generate("chart", ARGOCD_ENV_HELM_VALUES="a: <path:app#token>"), generate("plain")):
        filled = yaml.safe_load(done.stdout)
        assert (filled["metadata"]["name"], filled["stringData"]["a"]) == ("shop", CANARY)


def test_a_failed_build_fails_the_plugin(outpub, generate):
    outpub.write("kustomization.yaml", "resources: [gone.yaml]")
    done = generate()
    assert (done.returncode, done.stdout) == (1, "")
    assert "gone.yaml" in done.stderr


def test_the_patched_pod_passes_the_restricted_standard_with_no_fixed_user(outpub, kube):
    shutil.copytree(EXAMPLE, "plugin")
    outpub.write("argocd.yaml", REPO_SERVER)
    outpub.write("kustomization.yaml", "{resources: [argocd.yaml], components: [plugin]}")
    built = run("kustomize", "build", ".").stdout
    config, deployment = yaml.safe_load_all(built)
    spec = deployment["spec"]["template"]["spec"]
    namespace = kube.namespace()
    kube.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")

    kube.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec}
    )

    assert "runAsUser" not in built
    assert spec["initContainers"][0]["image"] == "quay.io/argoproj/argocd:v3.4.0"
    assert {"name": "outpub-plugin", "configMap": {"name": config["metadata"]["name"]}} in spec["volumes"]
