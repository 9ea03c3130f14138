"""The verdicts on ExternalSecrets and their stores. tests/e2e/test_eso_verdicts.py holds the real ESO to `CASES`."""

import pytest

from outpub.estate.judge import judge
from outpub.estate.places import Part
from tests.estate import deployment, external_secret, manifest, reading, secret_store
from tests.external_secret_cases import CASES, ENTRIES, spec_in, text_of
from tests.unit.estate.cases import (
    ACCOUNT,
    AZURE,
    GCP,
    MANAGER,
    OTHER_ACCOUNT,
    SSM,
    VAULT,
    checked,
    graph_of,
    in_azure,
    in_gcp,
    in_manager,
    in_ssm,
    in_vault,
    kube,
)

STORES = {
    "ssm": (SSM, in_ssm, "/shop"),
    "secretsmanager": (MANAGER, in_manager, "shop"),
    "vault2": (VAULT, in_vault, "shop"),
}


@pytest.mark.parametrize(("store", "case"), [(store, case) for store in CASES for case in CASES[store]])
def test_an_external_secret_is_ok_just_when_eso_syncs_it(store, case):
    (spec, keys), (provider, writer, folder) = CASES[store][case], STORES[store]
    resources = {}
    for name, value in ENTRIES.items():
        if store != "vault2" or isinstance(value, dict):
            resources |= writer(f"{folder}/{name}", text_of(value), label=name)
    parts = resources, provider, external_secret(spec_in(folder, spec))
    verdicts = checked(*parts).verdicts
    if keys is None:
        assert "unknown FLAW" in verdicts or any(each.startswith("broken") for each in verdicts)
    else:
        assert set(verdicts) == {"ok"}
        graph = graph_of(*parts)
        assert sorted(judge(graph).objects.content_of(graph.copies[0]).names(Part.DATA)) == sorted(keys)


ITEM = "{secretKey: k, remoteRef: {key: /shop/db}}"


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        (f"data: [{ITEM}, {ITEM}]", "broken"),
        (f"{{data: [{ITEM}, {ITEM}], target: {{deletionPolicy: Merge}}}}", "unknown"),
        ("data: [{secretKey: a/b, remoteRef: {key: /shop/db}}]", "broken"),
        ("data: []", "broken"),
        ("dataFrom: [{extract: {key: /shop/db}, find: {name: {regexp: db}}}]", "broken"),
        (
            "dataFrom: [{extract: {key: /shop/db}, sourceRef: {generatorRef: {kind: UUID, name: a}}}]",
            "broken",
        ),
        (f"{{data: [{ITEM}], target: {{creationPolicy: Merge, deletionPolicy: Delete}}}}", "broken"),
        (f"{{data: [{ITEM}], target: {{creationPolicy: None, deletionPolicy: Merge}}}}", "broken"),
        (f"{{data: [{ITEM}], target: {{creationPolicy: Orphan, deletionPolicy: Delete}}}}", None),
        (f"{{data: [{ITEM}], target: {{name: My_Secret}}}}", "broken"),
        (f"{{data: [{ITEM}], target: {{name: '${{name}}'}}}}", None),
        (f"{{data: [{ITEM}], target: {{template: {{type: bootstrap.kubernetes.io/token}}}}}}", "unknown"),
        (
            f"{{data: [{ITEM}], target: {{creationPolicy: Merge, template: {{type: kubernetes.io/tls}}}}}}",
            None,
        ),
    ],
)
def test_what_the_webhook_refuses_is_a_flaw(spec, verdict):
    flaws = [each for each in checked(SSM, external_secret(spec)).verdicts if "FLAW" in each]
    assert flaws == ([f"{verdict} FLAW"] if verdict else [])


def test_two_external_secrets_of_one_name_in_one_file_are_a_flaw():
    assert "broken FLAW" in checked(reading("a") + reading("b")).verdicts
    assert checked(reading("a") + reading("b", label="shop/db")).verdicts == ["unwritten", "unwritten"]


@pytest.mark.parametrize(("policy", "verdicts"), [("Merge", ["ok"]), ("Replace", ["ok", "unknown FLAW"])])
def test_a_key_that_a_template_keeps_from_argo_cd_is_pointed_out(policy, verdicts):
    labels = {"argocd.argoproj.io/secret-type": "repo-creds"}
    template = {"mergePolicy": policy, "metadata": {"labels": labels}, "data": {"type": "helm"}}
    spec = {
        "data": [{"secretKey": "password", "remoteRef": {"key": "/shop/db"}}],
        "target": {"template": template},
    }
    assert checked(in_ssm(), SSM, external_secret(spec)).verdicts == verdicts


def aws(service="ParameterStore", **more):
    return secret_store({"aws": {"service": service, "region": "eu-west-1", **more}})


@pytest.mark.parametrize(
    ("writer", "store", "key", "verdict"),
    [
        (in_ssm(), aws(region="us-east-1"), "/shop/db", "unwritten"),
        (in_ssm(), aws(role=f"arn:aws:iam::{ACCOUNT}:role/eso"), "/shop/db", "ok"),
        (in_ssm(), aws(role=f"arn:aws:iam::{OTHER_ACCOUNT}:role/eso"), "/shop/db", "unwritten"),
        (in_ssm(), aws(prefix="/shop"), "/db", "ok"),
        (in_ssm(), aws(prefix="/${stage}"), "/db", "unknown NAME_HOLDS_VARIABLE"),
        (in_ssm(), SSM, f"arn:aws:ssm:eu-west-1:{ACCOUNT}:parameter/shop/db", "ok"),
        (in_ssm(), "", f"arn:aws:ssm:eu-west-1:{OTHER_ACCOUNT}:parameter/shop/db", "unwritten"),
        (in_ssm(), SSM, "/shop/db:3", "unknown FIELDS_UNKNOWN"),
        (in_ssm(), SSM, "/shop/d b", "broken IMPOSSIBLE_NAME"),
        (in_ssm("db"), SSM, "/db", "ok"),
        (in_ssm(), MANAGER, "/shop/db", "unwritten"),
        (in_ssm(), "", "/shop/db", "ok"),
        (in_ssm(), secret_store({"unheard": {}}), "/shop/db", "ok"),
        (in_ssm(), secret_store({"doppler": {}}), "/shop/db", "unwritten"),
        (in_manager(), SSM, "/aws/reference/secretsmanager/shop/db", "ok"),
        (in_manager(), MANAGER, f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:shop/db-AbCdEf", "ok"),
        (in_manager(value=None), MANAGER, "shop/db", "unknown FIELDS_UNKNOWN"),
        (in_vault(), VAULT, "kv/data/shop/db", "ok"),
        (in_vault(), "", "shop/db", "ok"),
        (in_vault(), secret_store({"vault": {}}), "kv/data/shop/db", "ok"),
        (in_vault(), secret_store({"vault": {"path": "other"}}), "shop/db", "unwritten"),
        (
            in_vault(namespace="a"),
            secret_store({"vault": {"path": "kv", "namespace": "b"}}),
            "shop/db",
            "unwritten",
        ),
        (in_vault(), secret_store({"openBao": {"path": "kv"}}), "shop/db", "ok"),
        (in_gcp(secret_data_wo_version=0), GCP, "db", "ok"),
        (in_gcp(secret_data_wo_version=1), GCP, "db", "unknown FIELDS_UNKNOWN"),
        (in_gcp(), secret_store({"gcpsm": {"projectID": "other"}}), "db", "unwritten"),
        (in_gcp(), GCP, "shop/db", "broken IMPOSSIBLE_NAME"),
        (in_azure(), AZURE, "secret/DB", "ok"),
        (in_azure(), AZURE, "key/db", "unwritten"),
        (in_azure(value=None, kind="certificate"), AZURE, "secret/db", "unknown FIELDS_UNKNOWN"),
        (in_azure(), AZURE.replace("acme", "other"), "db", "unwritten"),
    ],
)
def test_a_secret_store_says_what_a_name_means(writer, store, key, verdict):
    assert checked(writer, store, reading(key, "password")).verdicts == [verdict]


def test_gcp_finds_nothing_by_path_alone():
    assert checked(in_gcp(), GCP, external_secret("dataFrom: [{find: {path: d}}]")).verdicts == [
        "broken FIND_BY_PATH_ALONE"
    ]


def test_what_a_search_by_tags_finds_is_not_known():
    reader = external_secret("dataFrom: [{find: {tags: {team: a}}}]")
    assert checked(in_ssm(), SSM, reader, deployment("any")).verdicts == ["unknown FINDS_BY_TAGS"]


@pytest.mark.parametrize(
    ("conditions", "verdict"),
    [
        ("[{namespaces: [tools, billing]}]", "ok"),
        ("[{namespaces: [tools]}]", "broken STORE_REFUSES_NAMESPACE"),
        ("[{namespaces: ['${namespace}']}]", "ok"),
        ("[{namespaces: [tools]}, {namespaceRegexes: ['^bill']}]", "ok"),
        ("[{namespaceRegexes: ['^shop']}]", "broken STORE_REFUSES_NAMESPACE"),
        ("[{namespaceSelector: {matchLabels: {team: a}}}]", "ok"),
        (
            "[{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}}]",
            "broken STORE_REFUSES_NAMESPACE",
        ),
    ],
)
def test_a_stores_conditions_may_leave_a_namespace_out(conditions, verdict):
    spec = f"spec: {{provider: {{aws: {{service: ParameterStore}}}}, conditions: {conditions}}}"
    store = kube("external-secrets.io/v1", "ClusterSecretStore", "main", spec)
    assert checked(in_ssm(), store, reading("/shop/db")).verdicts == [verdict]


def test_a_store_that_exists_only_as_the_other_kind_is_not_ok():
    reader = reading("/shop/db").replace("kind: ClusterSecretStore", "kind: SecretStore")
    assert checked(in_ssm(), SSM, reader).verdicts == ["unknown STORE_OF_OTHER_KIND"]
    assert checked(in_ssm(), SSM.replace("Cluster", ""), reading("/shop/db")).verdicts == [
        "unknown STORE_OF_OTHER_KIND"
    ]


@pytest.mark.parametrize(
    ("where", "verdicts"),
    [
        ({"namespaces": ["billing"]}, ["broken NO_KEY", "ok"]),
        ({"namespaces": ["shop"]}, ["ok", "unwritten"]),
        ({"namespaceSelectors": [{"matchLabels": {"a": "b"}}]}, ["ok", "unknown NO_KEY"]),
    ],
)
def test_a_cluster_external_secret_fills_its_namespaces(where, verdicts):
    inner = {"data": [{"secretKey": "k", "remoteRef": {"key": "/shop/db"}}]}
    spec = {"externalSecretName": "db", "externalSecretSpec": inner, **where}
    assert (
        checked(in_ssm(), manifest("ClusterExternalSecret", "all", spec=spec), deployment()).verdicts
        == verdicts
    )


@pytest.mark.parametrize(
    ("api", "spec"),
    [
        ("alibabacloud.com/v1alpha1", "{data: [{key: acme-db, name: password}]}"),
        ("external-secrets.io/v1alpha1", "{secretStoreRef: {name: main}, dataFrom: [{key: /shop/db}]}"),
    ],
)
def test_an_external_secret_of_another_api_raises_no_alarm(api, spec):
    other = kube(api, "ExternalSecret", "billing/db", f"spec: {spec}")
    assert set(checked(in_ssm(), other, deployment("password")).verdicts) <= {"ok", "unknown KEYS_UNKNOWN"}
