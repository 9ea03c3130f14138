"""`check --base`: what each kind of change does, and how the reports say it."""

import pytest
import yaml

import outpub as api
from tests.estate import deployment, external_secret, manifest, parameter, reading, secret_store, state_of
from tests.history import change, commit, outcome, write
from tests.lab.product import Secret, state
from tests.lab.programs import need

DB, API = reading("/acme/db", "host"), deployment()
EXTRACT = external_secret({"dataFrom": [{"extract": {"key": "/acme/db"}}]})
SOUND = {"apps/db.yaml": DB, "apps/api.yaml": API}
OLD_BREAK = {"apps/db.yaml": DB, "apps/api.yaml": deployment("VALEU")}
WHOLE = {"apps/db.yaml": DB, "apps/api.yaml": deployment(None)}
ELSEWHERE = {"outpub.yaml": "version: 1\nelsewhere: [billing/signon-*, billing/db, /by/hand]\n"}
STORE = secret_store({"aws": {"service": "ParameterStore", "region": "eu-west-1"}})
LISTED = SOUND | {"apps/kustomization.yaml": "resources: [db.yaml, api.yaml]\n"}
FLUX = {
    "root.yaml": manifest(
        "Kustomization",
        "billing/apps",
        "kustomize.toolkit.fluxcd.io/v1",
        spec={"path": "apps", "postBuild": {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}},
    ),
    "apps/db.yaml": DB,
    "apps/api.yaml": API.replace("image: x", "image: ${ID}"),
}
REMOTE = {
    "root.yaml": manifest(
        "Application",
        "argocd/billing",
        "argoproj.io/v1alpha1",
        spec={
            "sources": [
                {
                    "repoURL": "https://example.com",
                    "chart": "x",
                    "helm": {"valueFiles": ["$own/values.yaml"]},
                },
                {"repoURL": "https://example.com/work.git", "path": "apps", "ref": "own"},
            ]
        },
    ),
    "values.yaml": yaml.safe_dump({"extraObjects": [yaml.safe_load(DB)]}),
    "apps/api.yaml": API,
}
MANAGER = {"apps/store.yaml": secret_store({"onepassword": {"vaults": {"home": 1}}})}


def worker(**more):
    return {"apps/worker.yaml": deployment(label="billing/worker", **more)}


def moved(files, old, new):
    own = {name: text for name, text in files.items() if name.startswith(old)}
    return dict.fromkeys(own) | {name.replace(old, new, 1): text for name, text in own.items()}


def application(name, path):
    source = {"repoURL": "https://example.com/work.git", "path": path}
    return manifest("Application", f"argocd/{name}", "argoproj.io/v1alpha1", spec={"source": source})


def stages(files, names=("staging", "production"), with_roots=True):
    roots = {f"roots/{name}.yaml": application(name, f"{name}/apps") for name in names if with_roots}
    return roots | {f"{name}/{file}": text for name in names for file, text in files.items()}


OF_APPS = {
    "roots/kustomization.yaml": "resources: [db.yaml, api.yaml]\n",
    **{f"roots/{name}.yaml": application(name, name) for name in ("db", "api")},
    "db/db.yaml": DB,
    "api/api.yaml": API,
}
CHARTED = {name: text for name, text in OF_APPS.items() if name != "db/db.yaml"} | {
    "db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    "db/values-production.yaml": "",
    "db/templates/db.yaml": DB,
}
CHANGES = {
    "leaves the maker's deployer out of its root": (
        OF_APPS,
        {"roots/kustomization.yaml": "resources: [api.yaml]\n"},
        ["broken"],
    ),
    "leaves the user's deployer out of it": (
        OF_APPS,
        {"roots/kustomization.yaml": "resources: [db.yaml]\n"},
        [],
    ),
    "makes each deployer a root": (OF_APPS, {"roots/kustomization.yaml": None}, []),
    "nothing": (SOUND, {}, []),
    "deletes the maker": (SOUND, {"apps/db.yaml": None}, ["broken"]),
    "deletes the maker and its user": (SOUND, dict.fromkeys(SOUND), []),
    "renames the Secret": (SOUND, {"apps/db.yaml": DB.replace("name: db", "name: pg")}, ["broken"]),
    "renames both ends": (SOUND, {n: t.replace("name: db", "name: pg") for n, t in SOUND.items()}, []),
    "renames the key": (SOUND, {"apps/db.yaml": DB.replace("VALUE", "HOST")}, ["broken"]),
    "moves the maker to another namespace": (SOUND, {"apps/db.yaml": DB.replace("billing", "x")}, ["broken"]),
    "drops a key under envFrom": (WHOLE, {"apps/db.yaml": DB.replace("VALUE", "HOST")}, ["may be broken"]),
    "deletes an optional maker": (
        SOUND | {"apps/api.yaml": deployment(optional=True)},
        {"apps/db.yaml": None},
        [],
    ),
    "hands the Secret to something else": (SOUND, {"apps/db.yaml": None} | ELSEWHERE, []),
    "repoints a met need": (SOUND, {"apps/api.yaml": deployment(secret="bd")}, ["broken"]),
    "repoints it elsewhere": (SOUND | ELSEWHERE, {"apps/api.yaml": deployment(secret="signon-x")}, []),
    "repoints an entry that nothing here writes": (
        SOUND,
        {"apps/db.yaml": reading("/acme/other", "host")},
        ["may be broken"],
    ),
    "reads another field of it": (SOUND, {"apps/db.yaml": reading("/acme/db", "hots")}, ["may be broken"]),
    "reads a new item of a password manager": (MANAGER, SOUND, []),
    "renames such an item": (MANAGER | SOUND, {"apps/db.yaml": reading("other", "host")}, ["may be broken"]),
    "repoints that entry elsewhere": (SOUND | ELSEWHERE, {"apps/db.yaml": reading("/by/hand")}, []),
    "needs a Secret that cannot exist": (SOUND, worker(secret="my_db"), ["broken"]),
    "needs an entry that cannot exist": (
        SOUND | {"apps/store.yaml": STORE},
        {"apps/new.yaml": reading("/acme/my db", label="billing/new")},
        ["broken"],
    ),
    "needs a key that a closed set lacks": (SOUND, worker(key="OTHER"), ["broken"]),
    "needs a key of an open set": (
        {"apps/db.yaml": EXTRACT},
        worker(key="OTHER"),
        [],
    ),
    "needs what is there": (SOUND, worker(), []),
    "needs what nothing makes": (SOUND, worker(secret="signon-x"), ["may be broken"]),
    "needs what is made elsewhere": (SOUND | ELSEWHERE, worker(secret="signon-x"), []),
    "needs what others did without": (
        SOUND | {"apps/api.yaml": deployment(secret="x")},
        worker(secret="x"),
        [],
    ),
    "leaves an older break": (OLD_BREAK, worker(), ["older"]),
    "mends an older break": (OLD_BREAK, SOUND, []),
    "moves files": (SOUND, moved(SOUND, "apps", "new/place"), []),
    "moves an older break": (OLD_BREAK, moved(OLD_BREAK, "apps", "new/place"), ["older"]),
    "saves with CRLF": (OLD_BREAK, {n: t.replace("\n", "\r\n") for n, t in OLD_BREAK.items()}, ["older"]),
    "spoils the maker's file": (SOUND, {"apps/db.yaml": DB + "a: [b\n"}, ["error"]),
    "spoils the user's file": (SOUND, {"apps/api.yaml": API + "a: [b\n"}, ["error"]),
    "adds a spoilt reader": (SOUND, {"apps/new.yaml": DB + "a: [b\n"}, ["error"]),
    "spoils one file and breaks another": (
        SOUND | {"apps/x.yaml": reading("/x", label="billing/x")},
        {"apps/db.yaml": None, "apps/x.yaml": reading("/x", label="billing/x") + "a: [b\n"},
        ["broken", "error"],
    ),
    "leaves a spoilt file": (SOUND | {"apps/x.yaml": DB + "a: [b\n"}, worker(), []),
    "spoils another tool's file": (SOUND | {"mkdocs.yml": "a: b\n"}, {"mkdocs.yml": "a: [b\n"}, []),
    "deletes one environment's maker": (stages(SOUND), {"production/apps/db.yaml": None}, ["broken"]),
    "deletes one folder's maker": (
        stages(SOUND, with_roots=False),
        {"production/apps/db.yaml": None},
        ["broken"],
    ),
    "repoints one folder's need": (
        stages(SOUND, with_roots=False),
        {"production/apps/api.yaml": deployment(secret="bd")},
        ["broken"],
    ),
    "leaves one folder's older break": (
        stages(SOUND, with_roots=False) | {"production/apps/api.yaml": deployment("VALEU")},
        {},
        ["older"],
    ),
    "renames a root": (
        stages(OLD_BREAK),
        {"roots/staging.yaml": application("stage-eu", "staging/apps")},
        ["older"],
    ),
    "retires an environment": (stages(OLD_BREAK), {"roots/staging.yaml": None}, ["older"]),
    "retires one and spoils another tool's file": (
        stages(SOUND) | {"mkdocs.yml": "a: b\n"},
        {"roots/staging.yaml": None, "mkdocs.yml": "a: [b\n"},
        [],
    ),
    "misspells a root's path": (
        stages(SOUND),
        {"roots/staging.yaml": application("staging", "stagign")},
        ["error"],
    ),
    "renames the SecretStore": (
        SOUND | {"apps/store.yaml": STORE},
        {"apps/store.yaml": STORE.replace("main", "aws"), "apps/db.yaml": DB.replace("main", "aws")},
        [],
    ),
    "renames the SecretStore of a whole entry": (
        SOUND | {"apps/store.yaml": STORE, "apps/db.yaml": EXTRACT},
        {"apps/store.yaml": STORE.replace("main", "aws"), "apps/db.yaml": EXTRACT.replace("main", "aws")},
        [],
    ),
    "moves the maker out of a root's reach": (
        stages(SOUND, ["production"]),
        {"production/apps/db.yaml": None, "bootstrap/db.yaml": DB},
        ["may be broken"],
    ),
    "adds a variable's source for a bootstrap": (
        FLUX,
        {"bootstrap/vars.yaml": manifest("Secret", "billing/vars", "v1", stringData={"ID": "x"})},
        [],
    ),
    "spoils a kustomization": (LISTED, {"apps/kustomization.yaml": "resources: [db.yaml\n"}, ["error"]),
    "spoils a deployed kustomization": (
        stages(LISTED),
        {"staging/apps/kustomization.yaml": "resources: [db.yaml\n"},
        ["error"],
    ),
    "spoils a remote chart's values": (REMOTE, {"values.yaml": "extraObjects: [\n"}, ["error"]),
    "empties a remote chart's values": (REMOTE, {"values.yaml": "extraObjects: []\n"}, ["broken"]),
    "retires an overlay and spoils it": (
        stages(LISTED),
        {"roots/staging.yaml": None, "staging/apps/kustomization.yaml": "resources: [api.yaml, gone.yaml]\n"},
        [],
    ),
    "leaves the maker out of its kustomization": (
        LISTED,
        {"apps/kustomization.yaml": "resources: [api.yaml]\n"},
        ["broken"],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_a_change_does(outpub, before, after, expected):
    assert outcome(change(outpub, before, after)) == expected


def test_a_chart_whose_deployer_goes_is_no_root(outpub):
    need("helm")
    after = {"roots/db.yaml": None, "roots/kustomization.yaml": "resources: [api.yaml]\n"}
    assert outcome(change(outpub, CHARTED, after)) == ["broken"]


@pytest.mark.parametrize(
    ("reader", "expected", "said"),
    [
        (reading("/acme/bd", "host"), "broken", "It read /acme/db before"),
        (reading("/acme/db", "hots"), "broken", "Did you mean host?"),
        (DB + reading("/acme/dbs", label="billing/new"), "may be broken", "Did you mean /acme/db?"),
    ],
    ids=["entry", "field", "new"],
)
def test_a_state_serves_both_sides(outpub, reader, expected, said):
    source = outpub.write("../rds.tfstate", state_of({"aws_ssm_parameter.db": parameter("/acme/db")}))
    report = change(outpub, SOUND, {"apps/db.yaml": reader}, source)
    assert outcome(report) == [expected] and said in report["links"][0]["problem"]


CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: secrets\nversion: 1.0.0\n",
    "chart/templates/db.yaml": "{{ if .Values.db }}\n" + DB + "{{ end }}\n",
    "chart/values-production.yaml": "db: true\n",
    "production/api.yaml": API,
    "root.yaml": application("production", "production"),
}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"chart/values-production.yaml": "db: false\n"}, ["broken"]),
        ({"chart/values-production.yaml": "db: [\n"}, ["error"]),
        ({"chart/templates/db.yaml": "{{ if }}\n" + DB}, ["error"]),
    ],
    ids=["values", "spoilt values", "spoilt template"],
)
def test_a_chart_that_no_longer_renders_is_no_removal(outpub, after, expected):
    need("helm")
    assert outcome(change(outpub, CHART, after)) == expected


def test_a_change_is_not_judged_without_helm(outpub, monkeypatch):
    monkeypatch.setenv("PATH", "")
    report = change(outpub, CHART, {"chart/values-production.yaml": "db: false\n"})
    assert outcome(report) == ["error"] and "helm: it is not on PATH" in report["errors"][0]


def test_ignore_is_the_way_past_a_break_and_a_spoilt_file(outpub):
    after = {"apps/db.yaml": None, "apps/x.yaml": reading("/x", label="billing/x") + "a: [b\n"}
    report = change(outpub, SOUND, after, "--ignore", "billing/db", "--ignore", "apps/x.yaml")
    assert not report["errors"] and not report["summary"]["breaks"] and report["links"][0]["ignored"]


CONFIG = """\
version: 1
sources: {rds: {from: ../rds.tfstate}}
stores: {main: "ssm://prod"}
readers: [apps]
secrets: {billing/db: {data: {VALUE: rds.password}}}
"""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (CONFIG, CONFIG + "# A comment.\n", []),
        (CONFIG, CONFIG.replace("VALUE", "OTHER"), ["broken"]),
        (CONFIG, CONFIG.replace("billing/db", "billing/pg"), ["broken"]),
        (CONFIG, CONFIG.replace("tfstate}", "tfstate, exclude: host}"), ["broken"]),
        (CONFIG, CONFIG + "expect: /acme/*\n", ["broken"]),
        (CONFIG + "slip: 1\n", CONFIG, []),
    ],
    ids=["comment", "key", "Secret", "output", "expect", "mended"],
)
def test_the_bases_own_config_is_what_came_before(outpub, before, after, expected):
    outpub.write("../rds.tfstate", state({"password": Secret(), "host": "db.example"}))
    readers = API + reading("/prod/rds/host", label="billing/host") + reading("/acme/x", label="billing/x")
    report = change(outpub, {"outpub.yaml": before, "apps/all.yaml": readers}, {"outpub.yaml": after})
    assert outcome(report) == expected


TF = """\
variable "stage" {}
resource "aws_ssm_parameter" "db" {
  name  = "/${var.stage}/db"
  type  = "SecureString"
  value = jsonencode({ host = "db.example", password = var.password })
}
output "password" { value = var.password }
"""
WRITTEN = SOUND | {"infra/main.tf": TF, "infra/terraform.tfvars": 'stage = "acme"\n'}
STATED = "version: 1\nterraform: [{path: infra, vars: {stage: acme}}]\n"
PUBLISHED = CONFIG.replace("../rds.tfstate", "infra").replace("billing/db", "billing/pg")


@pytest.mark.parametrize(
    ("config", "after", "expected"),
    [
        (None, {"infra/main.tf": TF.replace("/db", "/pg")}, ["broken"]),
        (None, {"infra/main.tf": TF.replace("host", "address")}, ["broken"]),
        (None, {"infra/main.tf": None}, ["broken"]),
        (None, {"infra/terraform.tfvars": 'stage = "other"\n'}, ["broken"]),
        (None, {"infra/main.tf": TF.replace('"db"', '"pg"')}, []),
        (None, moved(WRITTEN, "infra", "terraform/rds"), []),
        (None, {"infra/main.tf": TF.replace("})", "")}, ["error"]),
        (None, {"infra/terraform.tfvars": 'stage = "acme\n'}, ["error"]),
        (None, {"apps/db.yaml": reading("/acme/bd", "host")}, ["broken"]),
        (STATED, {"outpub.yaml": STATED.replace("acme", "other")}, ["broken"]),
        (PUBLISHED, {"infra/main.tf": TF.replace('output "password"', 'output "secret"')}, ["broken"]),
        (PUBLISHED, {"outpub.yaml": PUBLISHED.replace("infra}", "infra, include: password}")}, []),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_what_a_change_of_terraform_source_does(outpub, monkeypatch, config, after, expected):
    monkeypatch.setenv("PATH", "")
    before = WRITTEN | ({"outpub.yaml": config} if config else {})
    assert outcome(change(outpub, before, after)) == expected


@pytest.mark.parametrize(
    ("before", "after", "flags", "code", "breaks", "headline"),
    [
        (SOUND, {}, [], 0, 0, "The change breaks no link."),
        (SOUND, {"apps/db.yaml": None}, [], 3, 1, "The change breaks 1 link."),
        (SOUND, worker(secret="x"), [], 0, 0, "The change breaks no link, and may break 1."),
        (SOUND, worker(secret="x"), ["strict"], 3, 1, "The change may break 1 link."),
        (
            SOUND,
            worker(secret="x") | {"apps/db.yaml": None},
            ["strict"],
            3,
            2,
            "The change breaks or may break 2 links.",
        ),
        (OLD_BREAK, {}, ["strict"], 0, 0, "The change breaks no link."),
        (OLD_BREAK, {}, ["all_breaks"], 3, 1, "1 link is broken."),
        (SOUND, {"apps/db.yaml": DB + "a: [b"}, [], 1, 0, "The change cannot be judged, because of 1 error."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_the_result_agrees(outpub, before, after, flags, code, breaks, headline):
    base = commit(outpub, before)
    write(outpub, after)
    command = ["check", "--base", "HEAD", *(f"--{flag.replace('_', '-')}" for flag in flags)]
    text, markdown = outpub(*command, code=code), outpub(*command, "--format", "markdown", code=code)
    assert text.stdout.splitlines()[-1] == headline and f"**{headline}**" in markdown.stdout
    assert "plan" not in text.text + markdown.text
    report = outpub(*command, "--format", "json", code=code).json
    assert (report["summary"]["breaks"], report["has_plan"], report["base"]) == (breaks, True, base)
    found = api.check(base="HEAD", **dict.fromkeys(flags, True))
    assert (len(found.breaks), bool(found.errors)) == (breaks, code == 1)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_finding_that_is_the_same_in_several_environments_is_shown_once(outpub, form):
    commit(outpub, stages(SOUND))
    write(outpub, {"staging/apps/db.yaml": None, "production/apps/db.yaml": None})
    said = outpub("check", "--base", "HEAD", "--format", form, code=3).stdout
    assert said.count("nothing makes the Secret db") == 1 and "production, staging: db#VALUE" in said
    assert "production/apps/api.yaml:" in said and "staging/apps/api.yaml:" in said
    assert "breaks 2 links" in said


def test_a_base_that_no_input_lies_in_is_refused(outpub):
    commit(outpub, SOUND)
    outpub.write("../other/db.yaml", DB)
    assert "Add --repo ." in outpub("check", "--repo", "../other", "--base", "HEAD", code=1).stderr


@pytest.mark.parametrize("kind", ["configMaps", "secrets"])
def test_a_commit_of_regenerated_manifests_is_judged_by_what_they_lose(outpub, kind):
    config = "version: 1\nsources: {eks: ../s.tfstate}\nstores: {s: 'ssm://p'}\nout: out\nreaders: [apps]\n"
    config += kind + ": {billing/db: {all: eks}}"
    user = API.replace("secretKeyRef", "configMapKeyRef") if kind == "configMaps" else API
    outpub.write("../s.tfstate", state({"VALUE": "a", "other": "b"}))
    write(outpub, {"outpub.yaml": config, "apps/api.yaml": user})
    outpub("render")
    commit(outpub, {})
    outpub.write("../s.tfstate", state({"other": "b"}, serial=2))
    assert "Broken with or without" in outpub("check", "--base", "HEAD").stdout
    outpub("render")
    assert "removes the key VALUE" in outpub("check", "--base", "HEAD", code=3).stdout
