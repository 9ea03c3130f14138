"""`check` follows Flux's Kustomizations, HelmReleases and ResourceSets, and fills in their variables."""

import pytest
import yaml

from tests.deployers import CHART, helm_release, kustomization, problems, reads, report_of
from tests.estate import deployment, manifest, reading
from tests.lab.product import CANARY
from tests.lab.programs import need, run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def programs():
    need("helm")
    need("kustomize")


def config_map(name, label="flux-system", **data):
    return manifest("ConfigMap", f"{label}/{name}", "v1", data=data)


def with_variables(*sources, **own):
    listed = [{"kind": "Secret" if name == "hidden" else "ConfigMap", "name": name} for name in sources]
    return kustomization("apps", "./apps", postBuild={"substitute": own, "substituteFrom": listed})


SOURCES = (
    config_map("one", a="1", b="1", c="1")
    + config_map("two", b="2", c="2")
    + manifest("Secret", "flux-system/hidden", "v1", stringData={"s": CANARY})
)


@pytest.mark.parametrize(
    ("key", "entry", "verdict"),
    [
        ("/${a}/${b}/${c}", "/1/2/own", "unwritten"),
        ("/${x:=${a}}/${b:-no}", "/1/2", "unwritten"),
        ("/${s}/db", "/${s}/db", "unknown"),
    ],
)
def test_variables_are_filled_in_by_fluxs_precedence_and_never_from_a_secret(outpub, key, entry, verdict):
    files = {
        "clusters/prod/all.yaml": with_variables("one", "two", "hidden", c="own") + SOURCES,
        "apps/db.yaml": reading(key),
    }
    links = [link for link in report_of(outpub, files)["links"] if link["entry"]]
    assert [(link["entry"], link["verdict"], link["env"]) for link in links] == [(entry, verdict, "prod")]


@pytest.mark.parametrize(
    ("root", "text", "is_broken"),
    [
        (with_variables("one"), "${zone}", True),
        (with_variables(a="1"), "${zone}", True),
        (with_variables("one"), "${zone:=z} $${other} $plain", False),
        (with_variables("one", "made-elsewhere"), "${zone}", False),
        (with_variables(), "${zone}", False),
    ],
    ids=[
        "no source gives it",
        "inline only",
        "default and escape",
        "a source is not known",
        "no substitution",
    ],
)
def test_a_variable_is_broken_only_if_every_source_is_known_to_lack_it(outpub, root, text, is_broken):
    files = {
        "clusters/prod/all.yaml": root + SOURCES,
        "apps/a.yaml": reading("/db") + config_map("app", "shop", text=text),
    }
    links = [
        link for link in report_of(outpub, files, code=3 * is_broken)["links"] if link["verdict"] == "broken"
    ]
    assert [(link["key"], link["location"]) for link in links] == [("zone", "apps/a.yaml:22")] * is_broken


def test_one_kustomization_may_deploy_the_variables_of_another_for_each_cluster(outpub):
    files = {"apps/db.yaml": reading("/${stage}/db")}
    for name in ("east", "west"):
        files[f"clusters/{name}/apps.yaml"] = with_variables("vars") + kustomization("vars", f"./vars/{name}")
        files[f"vars/{name}/vars.yaml"] = config_map("vars", stage=name)
    links = report_of(outpub, files)["links"]
    assert [(link["env"], link["entry"]) for link in links if link["entry"]] == [
        ("east", "/east/db"),
        ("west", "/west/db"),
    ]


def test_a_helm_release_of_a_chart_in_git_is_rendered_with_all_its_values(outpub):
    sources = [
        {"kind": "ConfigMap", "name": "values"},
        {"kind": "ConfigMap", "name": "values", "valuesKey": "one", "targetPath": "name"},
    ]
    release = helm_release("flux-system/till", "./charts/shop", targetNamespace="shop", valuesFrom=sources)
    values = config_map("values", **{"values.yaml": "stage: from-map", "one": "at-path"})
    report = report_of(outpub, {"charts/shop": CHART, "all.yaml": release + values})
    assert reads(report) == [("shop/shop-till", "/from-map/at-path")]


def test_a_resource_set_makes_its_resources_for_each_input(outpub):
    resource = yaml.safe_load(reading("/<< inputs.team | upper >>/db", label="<< inputs.team >>/db"))
    resource["spec"]["target"] = {"template": {"data": {"URL": "{{ .VALUE }}"}}}
    spec = {"inputs": [{"team": "a"}, {"team": "b"}], "resources": [resource]}
    report = report_of(
        outpub,
        {"set.yaml": manifest("ResourceSet", "flux-system/teams", "fluxcd.controlplane.io/v1", spec=spec)},
    )
    assert reads(report) == [("a/db", "/A/db"), ("b/db", "/B/db")]


def test_a_generated_secret_is_followed_under_its_hashed_name(outpub):
    overlay = {
        "resources": ["api.yaml"],
        "secretGenerator": [{"name": "db", "literals": [f"password={CANARY}"]}],
    }
    files = {
        "root.yaml": kustomization("apps", "./apps", targetNamespace="shop"),
        "apps/kustomization.yaml": overlay,
        "apps/api.yaml": deployment("pasword", "api"),
    }
    assert "Did you mean password?" in problems(report_of(outpub, files, code=3))[0]


def test_what_is_deployed_equals_what_flux_builds(outpub):
    need("flux")
    opted_out = reading("/${stage}/kept", label="kept").replace(
        "metadata:\n", "metadata:\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n"
    )
    patch = {
        "target": {"name": "patched"},
        "patch": "- {op: replace, path: /spec/data/0/remoteRef/key, value: '/${stage}/by-patch'}",
    }
    root = kustomization(
        "apps",
        "./apps",
        targetNamespace="shop",
        namePrefix="p-",
        components=["../part"],
        patches=[patch],
        postBuild={"substitute": {"stage": "live", "empty": ""}},
    )
    files = {
        "root.yaml": root,
        "apps/plain.yaml": reading("/${stage}/${empty:=fallback}/$${stage}", label="other/plain") + opted_out,
        "apps/deep/.hidden/patched.yml": reading("/x", label="patched"),
        "apps/skipped.json": '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "json"}}',
        "apps/overlay/kustomization.yaml": "{nameSuffix: -s, resources: [listed.yaml]}",
        "apps/overlay/listed.yaml": reading("/listed", label="listed"),
        "apps/overlay/unlisted.yaml": reading("/unlisted", label="unlisted"),
        "part/kustomization.yaml": "{kind: Component, resources: [part.yaml]}",
        "part/part.yaml": reading("/part/${stage}", label="part"),
    }
    report = report_of(outpub, files)
    built = run(
        "flux", "build", "kustomization", "apps", "--path=apps", "--kustomization-file=root.yaml", "--dry-run"
    ).stdout
    theirs = [
        (
            f"{each['metadata']['namespace']}/{each['metadata']['name']}",
            each["spec"]["data"][0]["remoteRef"]["key"],
        )
        for each in filter(None, yaml.safe_load_all(built))
    ]
    assert len(theirs) == 5
    assert reads({"links": [link for link in report["links"] if link["env"]]}) == sorted(theirs)
