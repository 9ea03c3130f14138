"""What the real flux CLI makes of the variables that outpub generates."""

import json
import re

import pytest
import yaml

from tests.lab.eso import any_shape_crd
from tests.lab.product import CANARY, Secret
from tests.lab.programs import need, run

pytestmark = pytest.mark.xdist_group("cluster")

CHANGED = ["#alerts", "blue #2", "&more", "!important", "{team}", "012345670123", "true", "1e3", "~", " a"]
CHANGED += ["", "'a'", "#1 isn't \"\\", "a\t"]
REJECTED = ["*.example.com", "@oncall", "a: b"]
HARMLESS = ["shop-prod", "arn:aws:iam::111122223333:role/a", "https://a.example/#b?c=d&e", "a,b", "1.2.3"]


def build(project, spec):
    """`spec` with its variables filled in as the how-to's Kustomization would, or Flux's error."""
    target = {"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "app"}, "spec": spec}
    project.outpub.write("addons/app.yaml", json.dumps(target))
    kustomization = {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "addons", "namespace": project.namespace},
        "spec": {
            "interval": "10m",
            "prune": True,
            "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
            "postBuild": {
                "substitute": {"quote": "'"},
                "substituteFrom": [
                    {"kind": "ConfigMap", "name": "plain"},
                    {"kind": "Secret", "name": "hidden"},
                ],
            },
        },
    }
    project.eso.kube.apply(kustomization)
    file = project.outpub.write("addons.yaml", json.dumps(kustomization))
    options = ("--path", "addons", "--kustomization-file", file, "-n", project.namespace)
    done = run("flux", "build", "kustomization", "addons", *options, env=project.eso.kube.env, check=False)
    return next(yaml.safe_load_all(done.stdout))["spec"] if done.returncode == 0 else done.stderr


def test_outpub_warns_of_just_the_values_that_flux_changes_and_its_remedy_keeps_them(eso, eso_project):
    need("flux")
    eso.kube.apply(any_shape_crd("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations"))
    texts = {f"V{number}": text for number, text in enumerate([*CHANGED, *REJECTED, *HARMLESS])}
    typed = {"PORT": 5432, "ZONES": ["a", "b"]}
    plain = json.dumps({name: f"eks.{name}" for name in texts | typed})
    eso_project.deploy(
        {**texts, **typed, "token": Secret()},
        f"flux: {{NAMESPACE/plain: {{kind: ConfigMap, data: {plain}}}, NAMESPACE/hidden: {{data: {{T: eks.token}}}}}}",
    )
    eso_project.secret("hidden")
    warnings = eso_project.outpub("render").stderr
    warned = {text for name, text in texts.items() if f"where ${{{name}}}" in warnings}
    assert warned == {*CHANGED, *REJECTED} and "PORT" not in warnings and "ZONES" not in warnings

    bare = {name: f"${{{name}}}" for name in [*texts, *typed, "T"]}
    built = build(eso_project, {name: text for name, text in bare.items() if texts.get(name) not in REJECTED})
    assert isinstance(built, dict), built
    assert [text for name, text in texts.items() if built.get(name) == text] == HARMLESS
    assert built.items() >= {"PORT": 5432, "T": CANARY}.items() and built["ZONES"] == ["a", "b"]
    for name in (name for name, text in texts.items() if text in REJECTED):
        assert "YAMLToJSON" in build(eso_project, {name: bare[name]})

    advised = {name: text for text, name in re.findall(r"Write (\$\{quote}\$\{(\w+)\S*),", warnings)}
    assert build(eso_project, advised) == {name: text for name, text in texts.items() if text in warned}
