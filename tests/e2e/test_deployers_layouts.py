"""Layouts that real repositories have, beside those of Argo CD's and Flux's own manuals."""

import pytest
import yaml

from tests.deployers import (
    CHART,
    URL,
    application,
    application_set,
    application_spec,
    cluster_secret,
    helm_release,
    kustomization,
    reads,
    report_of,
)
from tests.estate import deployment, manifest, reading
from tests.lab.programs import need

pytestmark = pytest.mark.slow
DB = reading("/db", label="db")
ROOT = {"root.yaml": application("root", {"path": "apps"}), "apps/db.yaml": DB}
CLUSTERS = [{"clusters": {}}]


@pytest.fixture(autouse=True)
def programs():
    need("helm")
    need("kustomize")


def remote(values, chart="remote"):
    return application("outer", {"chart": chart, "helm": {"valuesObject": values}}, url="https://charts.test")


def deployed(report):
    return sorted(
        {(link["env"], link["reader"], link["entry"]) for link in report["links"] if link["entry"]}, key=str
    )


APP = application_spec({"path": "apps"})
SET = {
    "generators": [{"list": {"elements": [{"a": "b"}]}}],
    "template": {"metadata": {"name": "db"}, "spec": APP},
}


@pytest.mark.parametrize(
    ("values", "is_deployed"),
    [
        ({"applications": {"db": APP}}, True),
        ({"server": {"additionalApplications": [{"name": "db", **APP}]}}, True),
        ({"argocd-apps": {"applicationsets": {"all": SET}}}, True),
        ({"extraObjects": [yaml.safe_load(application("db", {"path": "apps"}))]}, True),
        ({"applications": {"db": {**APP, "enabled": False}}}, False),
    ],
)
def test_the_deployers_in_a_remote_charts_values_are_followed(outpub, values, is_deployed):
    report = report_of(outpub, {"outer.yaml": remote(values), "apps/db.yaml": DB})
    assert deployed(report) == [("outer", "shop/db", "/db") if is_deployed else (None, "db", "/db")]


def test_an_overlay_is_a_root_if_its_charts_values_hold_deployers(outpub):
    chart = {"name": "argocd-apps", "repo": "https://charts.test", "valuesFile": "values.yaml"}
    files = {"kustomization.yaml": {"helmCharts": [chart]}, "values.yaml": {"applications": {"db": APP}}}
    assert deployed(report_of(outpub, {"east": files, "apps/db.yaml": DB})) == [("east", "shop/db", "/db")]


RAW = {key: part for key, part in yaml.safe_load(DB).items() if key != "metadata"}


@pytest.mark.parametrize(
    ("resources", "name"),
    [
        ({"db": {"manifest": RAW}}, "outer"),
        ({"db": {"manifest": RAW}, "other": {"manifest": {}}}, "outer-db"),
        ({"db": {"manifest": RAW, "forceRename": "{{ .Release.Name }}-own"}}, "outer-own"),
        ({"db": {**RAW, "spec": {"spec": RAW["spec"]}, "suffix": "old"}}, "outer-old"),
    ],
)
def test_raw_resources_get_the_names_that_app_template_gives_them(outpub, resources, name):
    report = report_of(outpub, {"outer.yaml": remote({"app-template": {"rawResources": resources}})})
    assert reads(report) == [(f"shop/{name}", "/db")]


@pytest.mark.parametrize(
    ("source", "is_go"),
    [
        ({"path": "overlays/{{name}}"}, False),
        ({"path": '{{ .metadata.annotations.top }}overlays/{{ index .metadata.labels "zone" }}'}, True),
        ({"path": "chart", "helm": {"valueFiles": ["zones/{{ .name }}.yaml"]}}, True),
    ],
)
def test_clusters_whose_secrets_are_not_here_are_told_by_their_files(outpub, source, is_go):
    spec = application_spec(source)
    spec["destination"]["server"] = "{{ .server }}" if is_go else "{{server}}"
    files = {"set.yaml": application_set("all", CLUSTERS, "db", spec, goTemplate=is_go), "chart": CHART}
    for zone in ("east", "west", "base"):
        files[f"overlays/{zone}/db.yaml"] = reading(f"/{zone}/db", label="db")
        files[f"chart/zones/{zone}.yaml"] = f"stage: {zone}"
    found = [each[1:] for each in deployed(report_of(outpub, files)) if each[0] == "all"]
    assert found == [("shop/db", "/east/db"), ("shop/db", "/west/db")]


def test_parameters_that_are_not_known_hide_no_values_file_and_fail_no_render(outpub):
    helm = {
        "valueFiles": ["$own/{{metadata.annotations.top}}shop/prod.yaml"],
        "parameters": [{"name": "name", "value": "{{name}}"}],
    }
    spec = application_spec([{"ref": "own"}, {"path": "chart", "helm": helm}])
    files = {"set.yaml": application_set("all", CLUSTERS, "db", spec), "chart": CHART}
    report = report_of(outpub, files | {"gitops/shop/prod.yaml": "stage: prod"})
    assert reads(report) == [("shop/db", "/prod/*")]


OLD = {"old/db.yaml": reading("/old", label="old")}
FLUX = {
    "clusters/root/apps.yaml": kustomization("apps", "./apps", targetNamespace="shop"),
    "apps/db.yaml": DB,
}


@pytest.mark.parametrize(
    "files",
    [
        ROOT | {".archive/old.yaml": application("old", {"path": "old"})},
        ROOT | {"more/old.yaml": application("{{ name }}", {"path": "old"})},
        ROOT
        | {
            "more/old.yaml": application("old", {"path": "old"}),
            "more/kustomization.yaml": "resources: []\n# - old.yaml\n",
        },
        {
            "root.yaml": application("root", {"path": "more"}),
            "more/kustomization.yaml": {"resources": ["inner"]},
            "more/inner/kustomization.yaml": {"resources": ["db.yaml"]},
            "more/inner/db.yaml": application("db", {"path": "apps"}),
            "more/inner/old.yaml": application("old", {"path": "old"}),
            "apps/db.yaml": DB,
        },
        FLUX | {"more/ks.yaml": kustomization("old", "./old", targetNamespace="shop")},
    ],
    ids=["archived", "a template", "commented out", "left out", "outside Flux's clusters"],
)
def test_a_deployer_that_nobody_applies_is_no_environment_but_is_read(outpub, files):
    report = report_of(outpub, files | OLD)
    assert deployed(report) == [("root", "shop/db", "/db"), (None, "shop/old", "/old")]


def test_an_example_is_an_environment_where_there_is_no_other(outpub):
    files = {"examples/old.yaml": application("old", {"path": "old"})}
    assert deployed(report_of(outpub, files | OLD)) == [("old", "shop/old", "/old")]


def test_what_nothing_deploys_and_hides_no_reader_need_not_be_valid(outpub):
    files = {
        "ansible/pool.yaml": "{% for each in all %}\n- a: b\n{% endfor %}\n",
        "ui/tsconfig.json": '{\n/* a: [ */ "include": ["vite.config.ts"]\n',
        "policy.hcl.tmpl": "# For each ExternalSecret\n",
        "skeleton/kustomization.yaml": "{% if a %}\nresources: []\n",
        "old/kustomization.yaml": {"resources": ["gone.yaml", "pod.yaml"]},
        "old/pod.yaml": deployment(),
        "starter/Chart.yaml": CHART["Chart.yaml"],
        "starter/templates/a.yaml": "{{ .Values.a.b }}",
        "docs/app.yaml": application("gone", {"path": "apps/shop/gone"}),
        "apps/shop/notes.txt": "",
        "reader.yaml": DB + "  [",
    }
    unread = report_of(outpub, ROOT | files)["unreadable"]
    assert [each.partition(":")[0] for each in unread] == ["reader.yaml"]


def test_an_overlay_that_flux_applies_to_itself_gets_its_variables(outpub):
    patch = {
        "target": {"name": "db"},
        "patch": "[{op: add, path: /metadata/labels, value: {a: 'x${unset}'}}]",
    }
    own = kustomization("flux-system", "./clusters/east", postBuild={"substitute": {"zone": "e1"}})
    apps = kustomization("apps", "./apps/${zone}", patches=[patch], postBuild={"substitute": {"a": "b"}})
    cluster = {"kustomization.yaml": {"resources": ["all.yaml"]}, "all.yaml": own + apps}
    report = report_of(outpub, {"clusters/east": cluster, "apps/e1/db.yaml": DB}, code=3)
    assert deployed(report) == [("east", "db", "/db")]
    assert [link["reader"] for link in report["links"] if link["verdict"] == "broken"] == ["flux-system/apps"]


@pytest.mark.parametrize("path", ["./apps/${cluster}", "${top}/apps/east"])
def test_a_variable_in_a_path_that_nothing_gives_is_the_clusters_name_or_the_start(outpub, path):
    files = {"clusters/east/apps.yaml": kustomization("apps", path), "apps/east/db.yaml": DB}
    assert deployed(report_of(outpub, files)) == [("east", "db", "/db")]


def test_values_from_a_config_map_may_hold_templates(outpub):
    values = manifest("ConfigMap", "shop/values", "v1", data={"values.yaml": "stage: own\nnote: '{{ a }}'\n"})
    release = helm_release("shop/db", "./chart", valuesFrom=[{"kind": "ConfigMap", "name": "values"}])
    assert reads(report_of(outpub, {"chart": CHART, "all.yaml": release + values})) == [
        ("shop/db", "/own/db")
    ]


@pytest.mark.parametrize(
    ("key", "entry", "faults"),
    [("inputs.provider.namespace", "/own", 0), ("inputs.no.such", "/*", 1)],
)
def test_a_resource_sets_inputs_name_their_provider(outpub, key, entry, faults):
    text = f"<<- if inputs.a >>\n{reading(f'/<< {key} >>')}<<- end >>\n"
    spec = {"inputs": [{"a": "b"}], "resourcesTemplate": text}
    report = report_of(
        outpub, {"set.yaml": manifest("ResourceSet", "own/all", "fluxcd.controlplane.io/v1", spec=spec)}
    )
    assert [each for _, each in reads(report)] == [entry]
    assert ["its template fails" in each for each in report["unreadable"]] == [True] * faults


def test_an_overlay_builds_with_an_encrypted_merge_and_a_remote_patch(outpub):
    secret = yaml.safe_load(manifest("Secret", "billing/db", "v1", stringData={"a": "b"}))
    merge = {**secret, "stringData": {"VALUE": "ENC[x]"}}
    merge["metadata"] = {**secret["metadata"], "annotations": {"kustomize.config.k8s.io/behavior": "merge"}}
    own = {
        "resources": ["all.yaml"],
        "generators": ["ksops.yaml"],
        "patches": [{"path": "https://a.test/p.yaml"}],
    }
    files = {
        "kustomization.yaml": own,
        "all.yaml": yaml.safe_dump(secret) + deployment("VALUE", secret="db"),
        "ksops.yaml": {"apiVersion": "viaduct.ai/v1", "kind": "ksops", "files": ["merge.yaml"]},
        "merge.yaml": merge,
    }
    report = report_of(outpub, files)
    assert ([link["verdict"] for link in report["links"]], report["unreadable"]) == (["ok"], [])


def test_a_charts_environments_may_lie_in_a_folder_or_name_themselves(outpub):
    more = {
        "values/dev.yaml": "stage: dev",
        "envs/prod/values.yaml": "stage: prod",
        "values/ingress.yaml": "stage: part",
        "values-base.yaml": "{stage: base, environment: base}",
        "values-common.yaml": "stage: common",
    }
    found = deployed(report_of(outpub, {"chart": CHART | more}))
    assert [(env, entry) for env, _, entry in found] == [
        (each, f"/{each}/db") for each in ("base", "dev", "prod")
    ]


def test_an_object_of_a_local_dependency_is_located_in_that_chart(outpub):
    wanted = "dependencies: [{name: shop, version: 1.0.0, repository: 'file://../inner'}]"
    files = {
        "inner": CHART | {"templates/all.yaml": DB},
        "outer/Chart.yaml": f"apiVersion: v3\nname: outer\nversion: 1.0.0\n{wanted}",
        "root.yaml": application("root", {"path": "outer"}),
    }
    (link,) = report_of(outpub, files)["links"]
    assert link["location"].startswith("inner/templates/all.yaml:")


def test_patches_still_apply_beside_one_for_an_object_of_a_remote_base(outpub):
    own = {
        "resources": ["https://git.example.test/acme/base.git", "db.yaml"],
        "patches": [{"path": "remote.yaml"}],
        "patchesStrategicMerge": ["patch.yaml"],
        "replicas": [{"name": "api", "count": 2}],
    }
    files = {"db.yaml": reading("/base"), "patch.yaml": reading("/own"), "remote.yaml": deployment()}
    report = report_of(outpub, files | {"kustomization.yaml": own})
    found = [(link["entry"], link["workloads"]) for link in report["links"]]
    assert (found, report["unreadable"]) == ([("/own", ["Deployment billing/api"])], [])


@pytest.mark.parametrize(("version", "expected"), [("1.0.0", [("shop/db", "/default/db")]), ("2.0.0", [])])
def test_a_published_chart_is_the_local_one_of_its_name_and_version(outpub, version, expected):
    root = application("db", {"chart": "shop", "targetRevision": version}, url="https://charts.test")
    links = report_of(outpub, {"shop": CHART, "root.yaml": root})["links"]
    assert [(link["reader"], link["entry"]) for link in links if link["deployer"]] == expected


def test_a_file_or_a_variable_path_of_another_repository_is_no_fault(outpub):
    other = "https://git.example.test/acme/other.git"
    sources = [
        {"ref": "other", "repoURL": other},
        {"path": "chart", "helm": {"valueFiles": ["$other/a.yaml"]}},
    ]
    files = {
        ".git/config": f'[remote "origin"]\nurl = {URL}\n',
        "chart": CHART,
        "one.yaml": application("one", sources),
        "set.yaml": application_set(
            "all", CLUSTERS, "db", application_spec({"path": "in/{{name}}"}, url=other)
        ),
    }
    report = report_of(outpub, files)
    assert (reads(report), report["unreadable"]) == ([("shop/one", "/default/db")], [])


def test_a_cluster_whose_name_is_encrypted_is_told_by_its_secrets_name_and_its_files(outpub):
    secret = yaml.safe_load(cluster_secret("cluster-east"))
    secret["stringData"] = {"name": "ENC[a]", "server": "ENC[b]"}
    files = {f"overlays/{zone}/db.yaml": reading(f"/{zone}", label="db") for zone in ("east", "west")}
    root = application_set("all", CLUSTERS, "db", application_spec({"path": "overlays/{{name}}"}))
    report = report_of(outpub, files | {"set.yaml": root, "secret.yaml": secret})
    assert deployed(report) == [("all", "shop/db", "/east"), (None, "db", "/west")]
