"""Inputs that differ from a plain one in a single point, on which a verdict, a deletion or a leak turns."""

import json
from dataclasses import replace

import pytest

from outpub.estate.diff import changed
from outpub.estate.judge import judge
from outpub.estate.origins import Doubt, Environment
from outpub.estate.places import AnyOf, ObjectName
from outpub.estate.readers import Readers
from outpub.estate.rendering.variables import Variables
from outpub.estate.terraform import kept_of, origin_in
from outpub.model.links import EntryName
from outpub.sources.formats.resources import Resource
from tests.estate import deployment, external_secret, manifest, plan_of, reading, state_of
from tests.unit.estate.cases import (
    ACCOUNT,
    MANAGER,
    OTHER_ACCOUNT,
    RENAMED,
    SSM,
    Report,
    changing,
    checked,
    graph_of,
    in_manager,
    in_ssm,
    kube,
    moments_of,
    planned,
    said_by,
    secret,
)
from tests.unit.estate.test_changes import EXTRACT, PASSWORD, templated
from tests.unit.estate.test_doubts import doubted, merging, rewritten, with_template
from tests.unit.estate.test_plain_links import substituted, variables

TOKEN = "xK9q2Lm7Zp4Rt8Vw3Ny6"
ALMOST = TOKEN[:-1] + "7"
BY_TOKEN = in_ssm(value=json.dumps({TOKEN: "a", "with space " + TOKEN: "b"}))
CLOSED_STORE = kube(
    "external-secrets.io/v1",
    "ClusterSecretStore",
    "main",
    "spec: {conditions: [{namespaces: [shop]}], provider: {aws: {service: ParameterStore}}}",
)
DECODING = reading("/shop/db", decodingStrategy="Base64")
PUSH = kube(
    "external-secrets.io/v1alpha1",
    "PushSecret",
    "billing/push",
    """
    spec:
      secretStoreRefs: [{name: main, kind: ClusterSecretStore}]
      selector: {secret: {name: own}}
      data: [{match: {secretKey: a, remoteRef: {remoteKey: pushed}}}]
    """,
)
WITH_PATH = {"avp.kubernetes.io/path": "shop/db"}


def unsubstituted(text, **destination):
    job = manifest("Job", "shop/job", "batch/v1", spec={"a": text})
    return said_by(job, variables=Variables(AnyOf(()), (), True, are_filled_in=False), **destination)


def with_placeholders(text, annotations=None):
    job = {"metadata": {"name": "b", "namespace": "a", "annotations": annotations or {}}, "spec": {"a": text}}
    return json.dumps({"apiVersion": "batch/v1", "kind": "Job", **job})


def unnamespaced(unit, text):
    return said_by(text, f"{unit}/all.yaml", unit)


def data_block(account=ACCOUNT, region="eu-west-1"):
    arn = f"arn:aws:ssm:{region}:{account}:parameter/shop/db"
    return {"data.aws_ssm_parameter.db": {"name": "/shop/db", "arn": arn, "region": region}}


CHECKS = {
    "a field with a dot, extracted": ([in_ssm(), EXTRACT, deployment("a.b")], ["ok", "ok"]),
    "a store that refuses": ([in_ssm(), CLOSED_STORE, PASSWORD], ["broken STORE_REFUSES_NAMESPACE"]),
    "a doubted store that refuses": (
        [in_ssm(), said_by(CLOSED_STORE, doubt=Doubt.DEFAULT_VALUES), PASSWORD],
        ["unknown STORE_REFUSES_NAMESPACE"],
    ),
    "a value that is no Base64": ([in_ssm(), DECODING], ["broken NOT_BASE64"]),
    "a doubted one": ([doubted(in_ssm()), DECODING], ["unknown NOT_BASE64"]),
    "a field of a text": ([in_ssm(value="text"), PASSWORD], ["broken TEXT_HAS_NO_FIELD"]),
    "a push through its own cluster's store": (
        [
            said_by(SSM, "prod/store.yaml"),
            said_by(MANAGER, "staging/store.yaml"),
            said_by(PUSH + secret("a", label="billing/own"), "prod/push.yaml"),
            said_by(reading("pushed"), "staging/db.yaml"),
        ],
        ["ok", "unwritten"],
    ),
    "a chart's own store": (
        [
            in_ssm(),
            said_by(SSM, "base/store.yaml", "prod/stores"),
            said_by(MANAGER, "base/store.yaml", "staging/stores"),
            said_by(PASSWORD, "base/db.yaml", "staging/db"),
        ],
        ["unwritten"],
    ),
    "no namespace, in one chart": (
        [unnamespaced("a", secret("x", label="db") + deployment(label="api"))],
        ["broken NO_KEY"],
    ),
    "no namespace, in two charts": (
        [unnamespaced("a", secret("x", label="db")), unnamespaced("b", deployment(label="api"))],
        ["unknown NO_KEY"],
    ),
    "no namespace, in a chart and beside it": (
        [unnamespaced("a", secret("x", label="db")), said_by(deployment(label="api"), "a/api.yaml")],
        ["unknown NO_KEY"],
    ),
    "a Secret in Git before the cluster's": (
        [said_by(secret("VALUE"), "cluster", "cluster"), secret("x"), deployment()],
        ["broken NO_KEY"],
    ),
    "a deployed Secret before an unreached one": (
        [said_by(secret("VALUE"), "old.yaml", doubt=Doubt.UNREACHED), secret("x"), deployment()],
        ["broken NO_KEY"],
    ),
    "an optional key beside a needed one": (
        [in_ssm(), EXTRACT, deployment("absent", optional=True), deployment("absent", "billing/worker")],
        ["broken NO_FIELD", "ok"],
    ),
    "a shell's variable": ([unsubstituted("${HOME}")], []),
    "a variable that Flux fills in elsewhere": (
        [variables("stage"), substituted(), unsubstituted("${stage}")],
        ["ok", "unknown NOT_SUBSTITUTED"],
    ),
    "the same in a file that no root reaches": (
        [variables("stage"), substituted(), unsubstituted("${stage}", doubt=Doubt.UNREACHED)],
        ["ok"],
    ),
    "the same with a default": ([variables("stage"), substituted(), unsubstituted("${stage:=a}")], ["ok"]),
    "a placeholder under a path": (
        [in_ssm(), with_placeholders("<absent>", WITH_PATH)],
        ["broken NO_FIELD"],
    ),
    "a placeholder after other brackets": (
        [in_ssm(), with_placeholders("<b> <path:shop/db#absent> <path:shop/db#host>")],
        ["broken NO_FIELD", "ok"],
    ),
    "a data block": ([in_ssm(), data_block()], ["ok"]),
    "one of another account": ([in_ssm(), data_block(OTHER_ACCOUNT)], ["unwritten"]),
    "one of another region": ([in_ssm(), data_block(region="us-east-1")], ["unwritten"]),
}


@pytest.mark.parametrize(("parts", "verdicts"), CHECKS.values(), ids=CHECKS)
def test_the_verdict(parts, verdicts):
    assert checked(*parts).verdicts == verdicts


@pytest.mark.parametrize(
    "parts",
    [
        [reading("/shop/db", ALMOST)],
        [rewritten(rule={"regexp": {"source": "^", "target": "a b"}})],
        [EXTRACT, deployment(ALMOST)],
        [with_template(EXTRACT, "{{ ." + ALMOST + " }}")],
    ],
    ids=["a near field", "an illegal key", "a near key", "a near key in a template"],
)
def test_a_key_that_may_be_a_secret_is_in_no_finding(parts):
    report = checked(BY_TOKEN, *parts)
    assert any(each.startswith("broken") for each in report.verdicts)
    assert TOKEN not in report.text


def by_default(resources):
    return doubted(resources, Doubt.OVERRIDABLE)


def in_cluster(*keys):
    metadata = [{"name": "db", "namespace": "billing"}]
    return {"kubernetes_secret.db": {"metadata": metadata, "data": dict.fromkeys(keys, "x")}}


RENAMING = external_secret(
    "dataFrom: [{extract: {key: /shop/db}, rewrite: [{regexp: {source: '^(.+)$', target: 'DB_$1'}}]}]"
)
PATTERNED = reading("/shop/${stage}", "password")


def in_root(root, resources):
    return moments_of(state_of(resources), root)[0]


def in_environment(*texts, **destination):
    return said_by("".join(texts), env=Environment("prod"), **destination)


def job(text):
    return manifest("Service", "shop/web", "v1", spec={"a": text})


def not_filled_in(text):
    return said_by(job(text), variables=Variables(AnyOf(()), (), True, are_filled_in=False))


def mentioning(before, after, *parts):
    graphs = (graph_of(*parts, mentioned=frozenset(each)) for each in (before, after))
    return Report(changed(*map(judge, graphs)))


FILLED = Variables(AnyOf((ObjectName("ConfigMap", "flux", "vars"),)), (), False)
IN_VALUES = {"doubt": Doubt.NOT_RENDERED}
CHANGES = {
    "one of two roots stops writing": (
        [in_root("a", in_ssm()) + in_root("b", in_ssm()), in_root("a", in_ssm()), PASSWORD],
        ["risk"],
    ),
    "one of two roots drops a field": (
        [
            in_root("a", in_ssm()) + in_root("b", in_ssm()),
            in_root("a", in_ssm()) + in_root("b", in_ssm(value=RENAMED)),
            PASSWORD,
        ],
        ["risk"],
    ),
    "a writer moves to another root": ([in_root("a", in_ssm()), in_root("b", in_ssm()), PASSWORD], []),
    "a field of what a pattern may mean": ([in_ssm(), in_ssm(value=RENAMED), PATTERNED], ["risk"]),
    "the store leads to another region": (
        [SSM, SSM.replace("eu-west-1", "us-east-1"), PASSWORD],
        ["risk"],
    ),
    "the store is written otherwise": ([SSM, SSM + "  refreshInterval: 5\n", PASSWORD], []),
    "a reader leaves an entry of unknown fields": (
        [reading("shop/db", "a"), reading("shop/bd", "a"), MANAGER, in_manager(value=None)],
        ["broken"],
    ),
    "another field of unknown ones": (
        [reading("shop/db", "a"), reading("shop/db", "b"), MANAGER, in_manager(value=None)],
        ["risk"],
    ),
    "another key of a Secret that nothing makes": ([deployment("a"), deployment("b")], ["risk"]),
    "Flux stops filling in": ([substituted(), not_filled_in("${stage}"), variables("stage")], ["broken"]),
    "the same with a default": (
        [substituted("${stage:=a}"), not_filled_in("${stage:=a}"), variables("stage")],
        [],
    ),
    "a new text that looks like a variable": (
        [
            [],
            not_filled_in("${stage}"),
            variables("stage"),
            said_by(job("${stage}").replace("web", "api"), variables=FILLED),
        ],
        ["risk"],
    ),
    "a new variable of a shell": ([[], not_filled_in("${HOME}")], []),
    "a new key in a deployed chart's values": (
        [[], in_environment(deployment(), **IN_VALUES), in_environment(secret("x"))],
        ["broken"],
    ),
    "the same in values that nothing deploys": (
        [[], said_by(deployment(), **IN_VALUES), secret("x")],
        ["risk"],
    ),
    "the same of a doubted Secret": (
        [
            [],
            in_environment(deployment(), **IN_VALUES),
            in_environment(secret("x"), doubt=Doubt.DEFAULT_VALUES),
        ],
        ["risk"],
    ),
    "a maker moves to a file that no root reaches": (
        [secret("VALUE"), said_by(secret("VALUE"), "bootstrap.yaml", doubt=Doubt.UNREACHED), deployment()],
        ["risk"],
    ),
    "its file is no longer reached": (
        [secret("VALUE"), said_by(secret("VALUE"), doubt=Doubt.UNREACHED), deployment()],
        ["broken"],
    ),
    "a field that rests on a default": (
        [by_default(in_ssm()), by_default(in_ssm(value=RENAMED)), RENAMING, deployment("DB_password")],
        ["broken"],
    ),
    "a field that a template may do without": (
        [in_ssm(), in_ssm(value=RENAMED), with_template(EXTRACT, '{{ index . "password" | default "x" }}')],
        [],
    ),
    "a field that a template takes from JSON": (
        [in_ssm(), in_ssm(value=RENAMED), templated("{{ (.db | fromJson).password }}")],
        ["broken"],
    ),
    "the maker of a Secret that is merged into": (
        [secret("a") + merging("VALUE"), merging("VALUE"), deployment()],
        ["broken"],
    ),
}


@pytest.mark.parametrize(("parts", "expected"), CHANGES.values(), ids=CHANGES)
def test_the_change(parts, expected):
    assert sorted({each.split()[0] for each in changing(*parts).changes}) == expected


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (["/shop/db"], [], ["risk NO_LONGER_MENTIONED"]),
        (["/shop/db"], ["/shop/db"], []),
        (["/other"], [], []),
    ],
)
def test_a_name_that_an_unseen_module_is_no_longer_given_may_be_gone(before, after, changes):
    assert mentioning(before, after, PASSWORD).changes == changes


def test_workloads_that_lose_one_field_share_a_finding():
    users = deployment(None) + deployment(None, "billing/worker")
    [link] = [
        each for each in changing(in_ssm(), in_ssm(value=RENAMED), EXTRACT, users).links if each.by_plan
    ]
    assert link.workloads == ("Deployment billing/api", "Deployment billing/worker")


def test_a_secret_that_terraform_forgets_stays_in_the_cluster():
    before = in_cluster("VALUE")
    assert planned(plan_of(before, {}), deployment()).changes == ["broken OBJECT_REMOVED"]
    assert planned(plan_of(before, {}, forgotten=before), deployment()).changes == []


def test_the_prior_state_of_a_plan_hides_no_key_that_goes():
    plan = json.loads(plan_of(in_cluster("VALUE"), in_cluster("other")))
    state = {"address": "kubernetes_secret.db", "mode": "managed", "type": "kubernetes_secret", "name": "db"}
    resources = [{**state, "values": in_cluster("VALUE")["kubernetes_secret.db"]}]
    plan["prior_state"] = {"format_version": "1.0", "values": {"root_module": {"resources": resources}}}
    assert planned(json.dumps(plan), deployment()).changes == ["broken KEY_REMOVED"]


def test_a_later_source_of_a_variable_is_its_writer():
    [link] = checked(
        variables("stage"), variables("stage", name="own"), substituted(sources=("vars", "own"))
    ).links
    assert link.writer == "kubernetes_config_map.own"


def test_a_prune_is_told_who_reads():
    [need] = Readers([graph_of(SSM, PASSWORD)]).of(EntryName("ssm", "/shop/db"))
    assert str(need.origin) == "ExternalSecret billing/db"


@pytest.mark.parametrize(
    ("kind", "attributes", "unknown", "is_known"),
    [
        ("helm_release", {"values": ["a: b"]}, {}, True),
        ("helm_release", {"values": ["a: $(unknown)"]}, {"values": [False]}, True),
        ("helm_release", {"values": [None]}, {"values": [True]}, False),
        ("helm_release", {"values": ["enabled: $(unknown)"]}, {}, False),
        ("kubectl_manifest", {"yaml_body": "a: b\n$(unknown)"}, {}, False),
        ("kubernetes_manifest", {"manifest": {}}, {"manifest": {"spec": True}}, False),
    ],
)
def test_what_terraform_deploys_is_doubted_if_its_shape_is_unknown(kind, attributes, unknown, is_known):
    resource = Resource(f"{kind}.x", "", kind, "x", False, attributes, unknown)
    origin = origin_in("state", resource.address)
    [kept] = kept_of(resource, origin)
    assert kept.is_known is is_known
    assert kept_of(replace(resource, is_data=True), origin) == []
