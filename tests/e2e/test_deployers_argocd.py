"""`check` follows Applications and ApplicationSets to what Argo CD deploys."""

import pytest

from tests.deployers import (
    CHART,
    application,
    application_set,
    application_spec,
    cluster_secret,
    problems,
    reads,
    report_of,
    write,
)
from tests.estate import deployment, parameter, plan_of, reading, state_of
from tests.lab.product import CANARY
from tests.lab.programs import need, run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def programs():
    need("helm")
    need("kustomize")


def in_chart(name="till", namespace="shop", **helm):
    return application(name, {"path": "charts/shop", "helm": helm}, namespace)


@pytest.mark.parametrize(
    ("helm", "entry"),
    [
        ({}, "/default/db"),
        ({"valueFiles": ["a.yaml", "/env/b.yaml"]}, "/b/a"),
        ({"valueFiles": ["gone.yaml", "a.yaml"], "ignoreMissingValueFiles": True}, "/a/a"),
        ({"valueFiles": ["a.yaml"], "values": "stage: text"}, "/text/a"),
        ({"values": "name: text", "valuesObject": {"stage": 12}}, "/12/db"),
        ({"valuesObject": {"stage": "x"}, "parameters": [{"name": "stage", "value": "a,b"}]}, "/a,b/db"),
        ({"parameters": [{"name": "stage", "value": "$ARGOCD_APP_NAME"}]}, "/till/db"),
    ],
)
def test_values_win_in_argo_cds_order(outpub, helm, entry):
    chart = CHART | {"a.yaml": "{stage: a, name: a}"}
    report = report_of(
        outpub, {"charts/shop": chart, "env/b.yaml": "stage: b", "till.yaml": in_chart(**helm)}
    )
    (link,) = report["links"]
    assert (link["reader"], link["entry"], link["workloads"]) == (
        "shop/till",
        entry,
        ["Deployment shop/till"],
    )
    assert (link["env"], link["deployer"]) == ("till", "Application argocd/till")


def test_a_name_is_located_in_the_file_that_gives_it(outpub):
    chart = CHART | {
        "templates/more.yaml": reading("KEY", label="more").replace("KEY", "{{ .Values.entry }}")
    }
    sources = [{"path": "charts/shop", "helm": {"valueFiles": ["$own/env/prod.yaml"]}}, {"ref": "own"}]
    files = {
        "charts/shop": chart,
        "env/prod.yaml": "stage: prod\nentry: /prod/more\n",
        "till.yaml": application("till", sources),
    }
    places = {link["entry"]: link["location"] for link in report_of(outpub, files)["links"]}
    assert places == {"/prod/more": "env/prod.yaml:2", "/prod/db": "charts/shop/templates/all.yaml:13"}


@pytest.mark.parametrize(
    ("directory", "deployed"),
    [
        ({}, "a b"),
        ({"recurse": True}, "a b c"),
        ({"recurse": True, "exclude": "{a.yaml,sub/*}"}, "b"),
        ({"include": "a*"}, "a"),
    ],
)
def test_a_folder_deploys_the_files_that_its_options_choose(outpub, directory, deployed):
    files = {f"apps/{path}.yaml": reading("/x", label=path[-1]) for path in ("a", "b", "sub/c")}
    report = report_of(
        outpub, files | {"till.yaml": application("till", {"path": "apps", "directory": directory})}
    )
    assert [link["reader"] for link in report["links"] if link["env"]] == [
        f"shop/{name}" for name in deployed.split()
    ]
    assert len(report["links"]) == 3


def test_kustomizes_options_take_the_place_of_the_overlays_own(outpub):
    patch = "- {op: replace, path: /spec/data/0/remoteRef/key, value: /patched}"
    options = {
        "namePrefix": "b-",
        "namespace": "other",
        "patches": [{"target": {"kind": "ExternalSecret"}, "patch": patch}],
    }
    overlay = {
        "kustomization.yaml": "{namePrefix: a-, resources: [db.yaml]}",
        "db.yaml": reading("/x", label="db"),
    }
    report = report_of(
        outpub, {"base": overlay, "till.yaml": application("till", {"path": "base", "kustomize": options})}
    )
    assert reads(report) == [("other/b-db", "/patched")]


def test_an_app_of_apps_is_one_environment_for_each_of_its_values_files(outpub):
    apps = {
        "Chart.yaml": CHART["Chart.yaml"],
        "values-production.yaml": "stage: prod",
        "staging.values.yaml": "stage: stg",
        "templates/till.yaml": in_chart(valuesObject={"stage": "{{ .Values.stage }}"}),
    }
    report = report_of(outpub, {"charts/shop": CHART, "charts/apps": apps})
    assert [(link["env"], link["entry"]) for link in report["links"]] == [
        ("staging", "/stg/db"),
        ("production", "/prod/db"),
    ]
    assert reads(report_of(outpub, {}, "--env", "production")) == [("shop/till", "/prod/db")]
    assert "Did you mean staging?" in outpub("check", "--readers", ".", "--env", "stagign", code=1).stderr


def test_stagings_secret_never_serves_productions_pod(outpub):
    files = {
        "envs/blue/all.yaml": reading("/blue/db", label="db") + deployment(label="api"),
        "envs/green/all.yaml": deployment(label="api"),
        "roots.yaml": application("blue", {"path": "envs/blue"})
        + application("green", {"path": "envs/green"}),
    }
    links = report_of(outpub, files)["links"]
    assert [(link["env"], link["entry"], link["kind"]) for link in links] == [
        ("blue", "/blue/db", "ExternalSecret"),
        ("green", None, "Deployment"),
    ]


def test_roots_that_deploy_different_things_to_one_cluster_serve_each_other(outpub):
    files = {
        "secrets/db.yaml": reading("/db", label="db"),
        "web/api.yaml": deployment("VALEU", label="api"),
        "roots.yaml": application("secrets", {"path": "secrets"}) + application("web", {"path": "web"}),
    }
    assert "Did you mean VALUE?" in problems(report_of(outpub, files, code=3))[0]


def test_a_file_that_no_root_reaches_is_read_with_a_doubt(outpub):
    plan = outpub.write("../plan.json", plan_of({"aws_ssm_parameter.old": parameter("/old")}, {}))
    files = {"charts/shop": CHART, "till.yaml": in_chart(), "attic/old.yaml": reading("/old")}
    (problem,) = problems(report_of(outpub, files, "--tfplan", plan), "unknown")
    assert "the plan removes /old" in problem and "may not be deployed" in problem


def test_a_remote_charts_values_need_secrets_and_it_is_no_error(outpub):
    values = {
        "envFrom": [{"secretRef": {"name": "{{ .Release.Name }}-env"}}],
        "auth": {"existingSecret": "login"},
        "off": {"enabled": False, "existingSecret": "unused"},
        "extraObjects": [reading("/extra", label="extra")],
    }
    files = {
        "till.yaml": application(
            "till", {"chart": "till", "helm": {"valuesObject": values}}, url="https://charts.example.test"
        ),
        "secrets.yaml": "".join(
            reading(f"/{name}", label=f"shop/{name}") for name in ("till-env", "login", "unused")
        ),
    }
    report = report_of(outpub, files)
    users = {link["entry"]: link["workloads"] for link in report["links"]}
    assert users == {
        "/till-env": ["Application shop/till"],
        "/login": ["Application shop/till"],
        "/unused": [],
        "/extra": [],
    }
    assert (report["not_fetched"], report["unreadable"]) == (["the chart till"], [])


def test_a_chart_whose_dependencies_are_not_here_still_gives_its_own_objects(outpub):
    dependencies = [
        {"name": "common", "version": "1.0.0", "repository": "https://charts.example.test"},
        {"name": "shop", "version": "1.0.0", "repository": "file://../charts/shop"},
    ]
    wrapper = {
        "Chart.yaml": {
            "apiVersion": "v2",
            "name": "wrapper",
            "version": "1.0.0",
            "dependencies": dependencies,
        },
        "values.yaml": "shop: {stage: inner}",
        "templates/calls.yaml": '{{ include "common.all" . }}{{ .Values.common.port }}',
        "templates/own.yaml": reading("/own", label="own") + '{{ include "common.labels" . }}',
    }
    report = report_of(
        outpub,
        {"charts/shop": CHART, "wrapper": wrapper, "till.yaml": application("till", {"path": "wrapper"})},
    )
    assert reads(report) == [("shop/own", "/own"), ("shop/till", "/inner/db")]
    assert not (outpub.folder / "wrapper/charts").exists()


def generated(generators, name, stage, *, go=True, **more):
    spec = application_spec({"path": "charts/shop", "helm": {"values": f"stage: '{stage}'"}})
    return application_set("apps", generators, name, spec, goTemplate=go, **more)


LIST = {"list": {"elements": [{"app": "a", "tier": "x"}, {"app": "b", "tier": "y"}]}}
FOLDERS = {"git": {"directories": [{"path": "teams/*"}, {"path": "teams/old", "exclude": True}]}}
FILES = {"git": {"files": [{"path": "teams/**/team.json"}]}}
GENERATED = {
    "list": (generated([LIST], "{{.app}}", "{{ .tier | upper }}"), "a:X b:Y"),
    "older style": (generated([LIST], "{{app}}", "{{ tier }}", go=False), "a:x b:y"),
    "selector": (generated([LIST | {"selector": {"matchLabels": {"tier": "y"}}}], "{{.app}}", "s"), "b:s"),
    "folders": (
        generated([FOLDERS], "{{ normalize .path.basename }}", "{{ index .path.segments 0 }}"),
        "red-team:teams",
    ),
    "folders, older style": (
        generated([FOLDERS], "{{path.basenameNormalized}}", "{{path[0]}}", go=False),
        "red-team:teams",
    ),
    "files": (generated([FILES], "{{ .team.name }}", "{{ .path.filename }}"), "red:team.json"),
    "files, older style": (generated([FILES], "{{team.name}}", "f", go=False), "red:f"),
    "clusters": (
        generated(
            [{"clusters": {"selector": {"matchLabels": {"tier": "x"}}, "values": {"own": "{{ .name }}"}}}],
            "{{.values.own}}",
            "{{ .metadata.annotations.zone }}",
        ),
        "north:n1",
    ),
    "every cluster": (
        generated([{"clusters": {}}], "{{name}}", "c", go=False),
        "in-cluster:c north:c south:c",
    ),
    "matrix": (
        generated(
            [
                {
                    "matrix": {
                        "generators": [
                            LIST,
                            {"clusters": {"selector": {"matchLabels": {"tier": "{{.tier}}"}}}},
                        ]
                    }
                }
            ],
            "{{.app}}",
            "{{.name}}",
        ),
        "a:north b:south",
    ),
    "merge": (
        generated(
            [
                {
                    "merge": {
                        "mergeKeys": ["app"],
                        "generators": [
                            LIST,
                            {"list": {"elements": [{"app": "b", "tier": "z"}, {"app": "c"}]}},
                        ],
                    }
                }
            ],
            "{{.app}}",
            "{{.tier}}",
        ),
        "a:x b:z",
    ),
    "patch": (
        generated(
            [LIST],
            "{{.app}}",
            "plain",
            templatePatch='{{ if eq .app "b" }}spec: {source: {helm: {values: "stage: patched"}}}{{ end }}',
        ),
        "a:plain b:patched",
    ),
}


@pytest.mark.parametrize(("text", "expected"), GENERATED.values(), ids=GENERATED)
def test_an_application_set_makes_an_application_of_each_set_of_parameters(outpub, text, expected):
    clusters = cluster_secret("north", {"tier": "x"}, {"zone": "n1"}) + cluster_secret("south", {"tier": "y"})
    teams = {"Red_Team/team.json": '{"team": {"name": "red"}}', "old/README.md": ""}
    report = report_of(outpub, {"charts/shop": CHART, "apps.yaml": text + clusters, "teams": teams})
    pairs = (pair.split(":") for pair in expected.split())
    assert reads(report) == [(f"shop/{name}", f"/{stage}/db") for name, stage in pairs]


@pytest.mark.parametrize(
    "generator", [{"clusters": {}}, {"pullRequest": {}}], ids=["no cluster known", "unknown generator"]
)
def test_parameters_that_are_not_known_stay_unknown(outpub, generator):
    report = report_of(
        outpub,
        {
            "charts/shop": CHART,
            "apps.yaml": generated([generator], "till", "{{ .metadata.annotations.zone }}"),
        },
    )
    assert [(link["verdict"], link["entry"]) for link in report["links"]] == [("unknown", "/*/db")]


@pytest.mark.parametrize(
    ("use", "code"),
    [("{{ .metadata.annotations.zone }}", 3), ('{{ .metadata.annotations.zone | default "z" }}', 0)],
)
def test_a_selected_cluster_must_have_each_annotation_with_no_fallback(outpub, use, code):
    clusters = cluster_secret("north", annotations={"zone": "n1"}) + cluster_secret(
        "south", annotations={"zones": "s"}
    )
    text = generated(
        [{"clusters": {"selector": {"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}}}}],
        "{{.name}}",
        use,
    )
    found = problems(report_of(outpub, {"charts/shop": CHART, "apps.yaml": text + clusters}, code=code))
    assert ["annotation zone" in each and "south" in each for each in found] == [True] * bool(code)


@pytest.mark.parametrize("secrets", ["", cluster_secret("hub")], ids=["none", "only the hub's"])
def test_a_merges_overrides_name_clusters_whose_secrets_are_not_here(outpub, secrets):
    clusters = {"selector": {"matchLabels": {"member": "yes"}}, "values": {"folder": "base"}}
    overrides = {"list": {"elements": [{"name": name, "values.folder": name} for name in ("east", "gone")]}}
    merge = {
        "merge": {
            "mergeKeys": ["name"],
            "generators": [{"clusters": clusters}, overrides],
        }
    }
    spec = application_spec({"path": "db/{{values.folder}}"}, url="https://git.example.test/work")
    files = {f"db/{name}/db.yaml": reading(f"/{name}", label="db") for name in ("base", "east")}
    files["apps.yaml"] = application_set("apps", [merge], "db-{{name}}", spec) + secrets
    report = report_of(outpub, files)
    assert [(link["env"], link["entry"]) for link in report["links"]] == [
        ("apps", "/base"),
        ("apps", "/east"),
    ]
    assert not report["unreadable"]


def test_locations_start_at_the_current_folder_inside_a_repository(outpub, monkeypatch):
    run("git", "init")
    write(
        outpub,
        {"team/gitops/till.yaml": application("till", {"path": "shared"}), "shared/db.yaml": reading("/a")},
    )
    outpub.write("team/gitops/own.yaml", reading("/b", label="own"))
    monkeypatch.chdir("team")
    links = outpub("check", "--readers", "gitops", "--format", "json").json["links"]
    assert {link["location"] for link in links} == {"../shared/db.yaml:14", "gitops/own.yaml:13"}


def test_a_missing_folder_beside_others_is_a_fault_whatever_the_repository_is_called(outpub):
    files = {
        "k8s/apps/moved/db.yaml": reading("/db"),
        "roots.yaml": application("a", {"path": "k8s/apps/till"}) + application("b", {"path": "charts/far"}),
        "tsconfig.json": "// not JSON\n{,}",
    }
    report = report_of(outpub, files)
    assert ["k8s/apps/till, which does not exist" in each for each in report["unreadable"]] == [True]
    assert report["not_fetched"] == ["the folder charts/far of gitops"]


def test_terraform_deploys_charts_and_manifests(outpub):
    secret = {
        "apiVersion": "external-secrets.io/v1",
        "kind": "ExternalSecret",
        "metadata": {"name": "m", "namespace": "a"},
    }
    secret["spec"] = {"data": [{"secretKey": "K", "remoteRef": {"key": "/manifest"}}]}
    release = {
        "name": "till",
        "namespace": "shop",
        "chart": "../../charts/shop",
        "values": ["stage: tf\nname: x"],
        "set": [{"name": "name", "value": "set"}],
    }
    resources = {
        "helm_release.till": release,
        "helm_release.hidden": release
        | {"name": "hidden", "set_sensitive": [{"name": "name", "value": CANARY}]},
        "kubectl_manifest.app": {"yaml_body": in_chart("argo", "b", values="stage: argo")},
        "kubernetes_manifest.m": {"manifest": {"value": secret, "type": ["object", {}]}},
    }
    report = report_of(outpub, {"charts/shop": CHART}, outpub.write("../s.tfstate", state_of(resources)))
    assert reads(report) == [
        ("a/m", "/manifest"),
        ("b/argo", "/argo/db"),
        ("shop/hidden", "/tf/*"),
        ("shop/till", "/tf/set"),
    ]
