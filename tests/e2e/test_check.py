"""`check` gives each link the verdict that ESO would, and raises no false alarm."""

import json
from textwrap import dedent

import pytest

import outpub as api
from tests.estate import (
    DB,
    check,
    deployment,
    external_secret,
    manifest,
    parameter,
    reading,
    secret_store,
    state_of,
    verdicts,
)
from tests.lab.product import CANARY, output_json
from tests.lab.stores import SERVED

ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:acme/db-AbCdEf"
WRITERS = {
    "ssm": {"aws_ssm_parameter.db": parameter("/acme/db")},
    "secretsmanager": {
        "aws_secretsmanager_secret.db": {"name": "acme/db", "arn": ARN},
        "aws_secretsmanager_secret_version.db": {"secret_id": ARN, "secret_string": DB},
    },
    "vault2": {"vault_kv_secret_v2.db": {"mount": "secret", "name": "acme/db", "data_json": DB}},
    "vault1": {"vault_kv_secret.db": {"path": "kv/acme/db", "data_json": DB}},
    "generic": {"vault_generic_secret.db": {"path": "secret/acme/db", "data_json": DB}},
    "generic folder": {"vault_generic_secret.db": {"path": "secret/acme/data/db", "data_json": DB}},
    "vault1 folder": {"vault_kv_secret.db": {"path": "kv/data/db", "data_json": DB}},
    "staged versions": {
        "aws_secretsmanager_secret.db": {"name": "acme/db", "arn": ARN},
        "aws_secretsmanager_secret_version.old": {
            "secret_id": ARN,
            "secret_string": '{"pasword": "earlier"}',
            "version_stages": ["AWSPREVIOUS"],
        },
        "aws_secretsmanager_secret_version.db": {
            "secret_id": ARN,
            "secret_string": DB,
            "version_stages": ["AWSCURRENT"],
        },
    },
    "numbered versions": {
        "google_secret_manager_secret.db": {"secret_id": "acme-db", "project": "acme"},
        "google_secret_manager_secret_version.old": {
            "secret": "projects/123/secrets/acme-db",
            "secret_data": '{"pasword": "earlier"}',
            "version": "9",
        },
        "google_secret_manager_secret_version.db": {
            "secret": "projects/123/secrets/acme-db",
            "secret_data": DB,
            "version": "10",
        },
    },
    "gcp": {
        "google_secret_manager_secret.db": {"secret_id": "acme-db", "project": "acme"},
        "google_secret_manager_secret_version.db": {
            "secret": "projects/123/secrets/acme-db",
            "secret_data": DB,
        },
    },
    "azure": {
        "azurerm_key_vault_secret.db": {"name": "Acme-DB", "key_vault_id": "/x/vaults/acme", "value": DB}
    },
}
SSM = WRITERS["ssm"]
IN_SSM = {"aws": {"service": "ParameterStore", "region": "eu-west-1"}}
IN_MANAGER = {"aws": {"service": "SecretsManager", "region": "eu-west-1"}}
IN_VAULT = {"vault": {"path": "secret", "version": "v2"}}
EXTRACT = "dataFrom: [{extract: {key: /acme/db}}]\n"


@pytest.mark.parametrize(
    ("writer", "provider", "key"),
    [
        ("ssm", None, "/acme/db"),
        ("ssm", {"aws": IN_SSM["aws"] | {"prefix": "/acme/"}}, "db"),
        ("ssm", IN_SSM, "arn:aws:ssm:eu-west-1:111122223333:parameter/acme/db"),
        ("secretsmanager", IN_MANAGER, "acme/db"),
        ("secretsmanager", None, ARN),
        ("vault2", None, "acme/db"),
        ("vault2", IN_VAULT, "/acme/db"),
        ("vault2", IN_VAULT, "secret/data/acme/db"),
        ("vault2", {"vault": {"version": "v2"}}, "secret/acme/db"),
        ("vault1", {"vault": {"path": "kv", "version": "v1"}}, "acme/db"),
        ("generic", IN_VAULT, "acme/db"),
        ("generic folder", IN_VAULT, "acme/data/db"),
        ("vault1 folder", {"vault": {"path": "kv", "version": "v1"}}, "data/db"),
        ("staged versions", IN_MANAGER, "acme/db"),
        ("numbered versions", {"gcpsm": {"projectID": "acme"}}, "acme-db"),
        ("gcp", {"gcpsm": {"projectID": "acme"}}, "acme-db"),
        ("azure", {"azurekv": {"vaultUrl": "https://acme.vault.azure.net"}}, "secret/acme-db"),
    ],
)
def test_a_name_is_resolved_as_eso_does_and_its_fields_are_judged(outpub, writer, provider, key):
    fields = ["password", "tls.ca", "a.b", "pasword"]
    readers = "".join(reading(key, field, f"billing/db{n}") for n, field in enumerate(fields))
    report = check(outpub, WRITERS[writer], readers + (secret_store(provider) if provider else ""), code=3)
    assert verdicts(report) == [("broken", "pasword"), ("ok", "a.b"), ("ok", "password"), ("ok", "tls.ca")]
    assert "Did you mean password?" in report["links"][0]["problem"]
    assert report["links"][0]["writer"] == list(WRITERS[writer])[-1]


@pytest.mark.parametrize(
    ("resources", "manifests", "verdict"),
    [
        (SSM, reading("/acme/db", "gone") + secret_store(IN_MANAGER), "unwritten"),
        (
            SSM,
            reading("/acme/db", "gone") + secret_store({"aws": IN_SSM["aws"] | {"region": "us-east-1"}}),
            "unwritten",
        ),
        (SSM, reading("/acme/db", "gone") + secret_store({"onepassword": {}}), "unwritten"),
        (SSM, reading("/${env}/db", "gone"), "unknown"),
        (SSM, reading("/acme/db", "{{ .Values.field }}"), "unknown"),
        (SSM, reading("/acme/db:3", "gone"), "unknown"),
        (SSM, reading("/acme/db", "gone", version="2"), "unknown"),
        (SSM, reading("/acme/db", "users.#.name"), "unknown"),
        (
            {"aws_ssm_parameter.db": parameter("/acme/db", None, value_wo_version=1)},
            reading("/acme/db", "gone"),
            "unknown",
        ),
        ({"aws_ssm_parameter.db": parameter("/acme/db", "CHANGEME")}, reading("/acme/db", "gone"), "unknown"),
        ({"aws_secretsmanager_secret.db": {"name": "acme/db"}}, reading("acme/db", "gone"), "unknown"),
    ],
)
def test_a_doubt_is_no_alarm(outpub, resources, manifests, verdict):
    assert [link["verdict"] for link in check(outpub, resources, manifests, code=0)["links"]] == [verdict]


@pytest.mark.parametrize(
    ("spec", "workload", "expected"),
    [
        (EXTRACT, deployment("password"), [("ok", ""), ("ok", "password")]),
        (EXTRACT, deployment("pasword"), [("broken", "pasword"), ("ok", "")]),
        (EXTRACT, deployment("pasword", optional=True), [("ok", "")]),
        (EXTRACT, deployment("pasword", "shop/api"), [("ok", ""), ("unwritten", "pasword")]),
        (EXTRACT + "target: {creationPolicy: Merge}", deployment("pasword"), [("ok", "")]),
        (EXTRACT, deployment("x") + manifest("Secret", "billing/db", "v1", data={"x": ""}), [("ok", "")]),
        (EXTRACT + "target: {template: {data: {URL: '{{ .hots }}'}}}", "", [("broken", "hots"), ("ok", "")]),
        (EXTRACT + "target: {template: {data: {URL: '{{ index . \"a\" | default 1 }}'}}}", "", [("ok", "")]),
        (
            EXTRACT + "target: {template: {data: {URL: '{{ .host }}'}}}",
            deployment("password"),
            [("broken", "password"), ("ok", ""), ("ok", "host")],
        ),
        (
            "dataFrom: [{extract: {key: /acme/db}, rewrite: [{regexp: {source: '(.*)', target: 'db_$1'}}]}]",
            deployment("db_host") + deployment("host", "billing/job"),
            [("broken", "host"), ("ok", ""), ("ok", "host")],
        ),
        (
            EXTRACT + "target: {template: {data: {U: '{{ .gone | default 1 }}'}}}",
            "",
            [("broken", "gone"), ("ok", "")],
        ),
        (
            EXTRACT + "target: {template: {data: {U: '{{ if $.a }}{{ .b }}{{ end }}'}}}",
            "",
            [("broken", "a"), ("ok", "")],
        ),
        (
            EXTRACT + "target: {template: {templateFrom: [{literal: 'U: {{ .gone }}'}]}}",
            "",
            [("broken", "gone"), ("ok", "")],
        ),
        (
            "dataFrom: [{find: {path: /acme}}]",
            deployment("_acme_db") + deployment("more"),
            [("ok", "_acme_db")],
        ),
    ],
)
def test_the_keys_of_a_secret_are_followed_to_templates_and_workloads(outpub, spec, workload, expected):
    assert verdicts(check(outpub, SSM, external_secret(spec) + workload)) == expected


def test_a_finding_names_the_writer_the_line_the_workloads_and_the_remedy(outpub):
    check(outpub, SSM, reading("/acme/db", "pasword") + deployment() + deployment(None, "billing/worker"))
    assert outpub("check", "rds.tfstate", "--readers", "gitops", code=3).stdout == dedent("""\
        Broken
          /acme/db#pasword
            /acme/db has no field pasword. Did you mean password?
            writer:    aws_ssm_parameter.db in rds.tfstate
            reader:    ExternalSecret billing/db at gitops/all.yaml:14
            workloads: Deployment billing/api, Deployment billing/worker
            remedy:    Correct the reader, or add the field.

        Links: 1 broken.
        1 link is broken.
        """)
    found = api.check("rds.tfstate", readers="gitops")
    assert [link.reader for link in found.breaks] == ["billing/db"]
    assert not api.check("rds.tfstate", readers="gitops", ignore="/acme/*#pasword").breaks


def test_an_entry_with_no_writer_is_counted_unless_it_is_expected(outpub):
    report = check(outpub, SSM, reading("/acme/bd") + reading("/by/hand", label="billing/other"), code=0)
    assert report["summary"]["unwritten"] == 2 and report["entries_without_reader"][0]["entry"] == "/acme/db"
    assert ["/acme/bd" in warning and "/acme/db" in warning for warning in report["warnings"]] == [True]
    flags = ["--readers", "gitops", "--expect", "/acme/*"]
    assert "is expected from Terraform" in outpub("check", "rds.tfstate", *flags, code=3).stdout
    outpub.write("outputs.json", json.dumps(output_json({"a": 1})))
    assert "has outputs only" in outpub("check", "rds.tfstate", "outputs.json", *flags).stderr


def test_other_states_and_placeholders_are_readers_and_two_writers_are_named(outpub):
    other = {
        "data.aws_ssm_parameter.db": parameter("/acme/db"),
        "aws_ssm_parameter.again": parameter("/acme/db"),
    }
    outpub.write("app.tfstate", state_of(other))
    fields = {"good": "<path:acme/db#host>", "bad": "<path:acme/db#port>"}
    manifests = manifest("Secret", "billing/db", "v1", stringData=fields) + deployment(None)
    report = check(outpub, SSM, manifests, "app.tfstate", code=3)
    assert [(link["verdict"], link["reader"], link["workloads"]) for link in report["links"]] == [
        ("broken", "billing/db", ["Deployment billing/api"]),
        ("ok", "billing/db", ["Deployment billing/api"]),
        ("ok", "data.aws_ssm_parameter.db", []),
    ]
    assert len(report["entries_with_two_writers"][0]["writers"]) == 2


@pytest.mark.parametrize(
    ("pointer", "code"), [("$db:VALUE", 0), ("$db:VALEU", 3), ("$by-hand:x", 0), ("$x", 0)]
)
def test_argocd_takes_a_reference_to_no_key_as_the_secret(outpub, pointer, code):
    settings = manifest(
        "ConfigMap", "argocd/argocd-cm", "v1", data={"oidc.config": f"clientSecret: {pointer}\n"}
    )
    labelled = {"template": {"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}}}
    fetch = {"secretKey": "VALUE", "remoteRef": {"key": "/acme/db"}}
    report = check(
        outpub, SSM, external_secret({"data": [fetch], "target": labelled}, "argocd/db") + settings, code=code
    )
    assert any(link["workloads"] == ["ConfigMap argocd/argocd-cm"] for link in report["links"])
    assert ("that very text" in json.dumps(report)) == bool(code)


def test_what_cannot_be_read_hides_nothing_and_is_not_fine(outpub):
    outpub.write("gitops/bad.yaml", f"kind: Secret\ndata: [{CANARY}\n")
    outpub.write(
        "gitops/windows.yml", reading("/acme/db", "host", "shop/db").replace("\n", "\r\n").encode("utf-16")
    )
    report = check(outpub, SSM, reading("/acme/db"), code=0)
    assert report["summary"]["ok"] == 2 and report["unreadable"][0].startswith("gitops/bad.yaml:")
    said = outpub(
        "check", "rds.tfstate", "gone.tfstate", "--readers", "gitops", "--readers", "nowhere", code=1
    )
    assert "Links: 2 ok.\nNo link is broken in what could be read. 3 inputs could not be." in said.stdout
    assert "no reader was found" in outpub("check", "rds.tfstate", code=1).stderr


@pytest.mark.parametrize("store", SERVED)
def test_a_store_settles_the_entries_that_no_state_writes(outpub, open_backend, scope, store):
    backend = open_backend(store)
    backend.put_foreign(f"{scope}/db", None, DB)
    there, absent = backend.name(f"{scope}/db", None), backend.name(f"{scope}/absent", None)
    reads = [(there, "host"), (there, "gone"), (absent, "any"), ("elsewhere", "other")]
    manifests = "".join(reading(key, field, f"billing/{field}") for key, field in reads)
    report = check(outpub, {}, manifests, "--from", backend.url(scope), code=3)
    assert verdicts(report) == [("broken", "any"), ("broken", "gone"), ("ok", "host"), ("unwritten", "other")]
    assert not backend.writes()


def test_a_selector_may_not_reach_a_workloads_namespace(outpub):
    fetch = {"data": [{"secretKey": "K", "remoteRef": {"key": "/acme/db"}}]}
    spec = {"namespaceSelectors": [{"matchLabels": {"a": "b"}}], "externalSecretSpec": fetch}
    report = check(
        outpub, SSM, manifest("ClusterExternalSecret", "db", spec=spec) + deployment("other"), code=0
    )
    assert verdicts(report) == [("ok", "K"), ("unknown", "other")]


def test_a_renamed_secret_and_a_name_in_the_wrong_store_get_a_warning(outpub):
    manifests = reading("/acme/db", label="billing/database") + deployment() + secret_store(IN_MANAGER)
    misplaced, renamed = check(outpub, SSM, manifests, code=0)["warnings"]
    assert "needs the Secret db" in renamed and "/acme/db in ssm" in misplaced


def test_a_store_says_nothing_of_names_that_another_unknown_secret_store_reads(outpub, open_backend, scope):
    backend = open_backend("secretsmanager")
    backend.put_foreign(f"{scope}/db", None, DB)
    elsewhere = reading(f"{scope}/vault", "other", "a/c").replace("name: main", "name: vault")
    manifests = reading(f"{scope}/db", "host", "a/a") + reading(f"{scope}/gone", "any", "a/b") + elsewhere
    report = check(outpub, {}, manifests, "--from", backend.url(scope), code=3)
    assert verdicts(report) == [("broken", "any"), ("ok", "host"), ("unwritten", "other")]
