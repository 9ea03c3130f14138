"""Cluster annotations, Flux's variables, Argo CD's settings and placeholders."""

import pytest

from outpub.estate.facts import Plain
from outpub.estate.places import AnyOf, ObjectName
from outpub.estate.rendering.variables import Variables
from outpub.estate.selectors import selects
from outpub.model.links import EntryName
from tests.estate import deployment, external_secret, manifest, plan_of, state_of
from tests.unit.estate.cases import (
    RENAMED,
    changing,
    checked,
    in_azure,
    in_gcp,
    in_ssm,
    in_vault,
    is_spared,
    moments_of,
    planned,
    said_by,
)


def cluster(*annotations, name="prod", **labels):
    labels["argocd.argoproj.io/secret-type"] = "cluster"
    metadata = {
        "name": name,
        "namespace": "argocd",
        "labels": labels,
        "annotations": dict.fromkeys(annotations, "x"),
    }
    return {f"kubernetes_secret_v1.{name}": {"metadata": [metadata], "data": {"name": name}}}


def added(part, **texts):
    metadata = [{"name": "prod", "namespace": "argocd"}]
    return {f"kubernetes_{part}.more": {"kind": "Secret", "metadata": metadata, part: texts}}


def applications(text="{{ .metadata.annotations.zone }}", generator=None, **labels):
    generators = [generator or {"clusters": {"selector": {"matchLabels": labels}}}]
    return manifest(
        "ApplicationSet",
        "argocd/dns",
        "argoproj.io/v1alpha1",
        spec={"generators": generators, "template": {"a": text}},
    )


@pytest.mark.parametrize(
    ("clusters", "reader", "verdicts"),
    [
        (cluster("zone"), applications(), ["ok"]),
        (cluster("role"), applications(), ["broken NO_KEY"]),
        (cluster("role"), applications("{{metadata.annotations.zone}}"), ["broken NO_KEY"]),
        (cluster(zone="x"), applications(), ["broken NO_KEY"]),
        (cluster(zone="x"), applications("{{ .metadata.labels.zone }}"), ["ok"]),
        (cluster("role"), applications('{{ index .metadata.annotations "zone" | default "x" }}'), []),
        (cluster("zone") | cluster(name="dev"), applications(), ["broken NO_KEY", "ok"]),
        (cluster("zone", dns="on") | cluster(name="dev"), applications(dns="on"), ["ok"]),
        (cluster(dns="$(unknown)"), applications(dns="on"), ["unknown NO_KEY"]),
        (cluster() | added("annotations", zone="x"), applications(), ["ok"]),
        (cluster() | added("annotations", role="x"), applications(dns="on"), []),
        (cluster("zone") | added("labels", dns="on"), applications(dns="on"), ["ok"]),
        (
            cluster(),
            applications(generator={"matrix": {"generators": [{"clusters": {}}, {"list": {}}]}}),
            ["broken NO_KEY"],
        ),
        (cluster(), applications(generator={"merge": {"generators": [{"list": {}}, {"clusters": {}}]}}), []),
        (
            cluster(),
            applications(generator={"clusters": {}, "selector": {"matchLabels": {"a": "b"}}}),
            ["unknown NO_KEY"],
        ),
        ({}, applications(), []),
    ],
)
def test_each_selected_cluster_must_have_what_a_template_uses(clusters, reader, verdicts):
    assert checked(clusters, reader).verdicts == verdicts


def test_a_plan_may_not_drop_an_annotation_or_select_a_cluster_without_it():
    assert changing(cluster("zone"), cluster(), applications()).changes == ["broken KEY_REMOVED"]
    assert changing(cluster("zone", "role"), cluster("zone"), applications()).changes == []
    assert changing(cluster(), cluster(dns="on"), applications(dns="on")).changes == ["broken NO_KEY"]
    before, after = (cluster() | added("annotations", **{key: "x"}) for key in ("zone", "role"))
    assert changing(before, after, applications()).changes == ["broken KEY_REMOVED"]


def test_another_states_cluster_of_the_same_name_hides_nothing():
    staging = moments_of(state_of(cluster("zone")), "staging")[0]
    assert changing(cluster("zone"), cluster(), applications(), staging).changes == ["broken KEY_REMOVED"]


def test_annotations_that_a_plan_does_not_know_may_have_gone():
    plan = plan_of(cluster("zone"), cluster(), unknown={"metadata": [{"annotations": True}]})
    assert planned(plan, applications()).changes == ["risk KEYS_NO_LONGER_KNOWN"]


@pytest.mark.parametrize(
    ("operator", "values", "answers"),
    [
        ("In", ["x"], [True, False, False, None, None]),
        ("NotIn", ["x"], [False, True, True, None, None]),
        ("In", ["${v}"], [None] * 5),
        ("Exists", None, [True, True, False, True, None]),
        ("DoesNotExist", None, [False, False, True, False, None]),
    ],
)
def test_a_selector_says_only_what_the_known_labels_settle(operator, values, answers):
    selector = {"matchExpressions": [{"key": "a", "operator": operator, "values": values}]}
    plains = [Plain({"a": "x"}), Plain({"a": "y"}), Plain(), Plain({"a": None}), Plain(is_whole=False)]
    assert [selects(selector, plain) for plain in plains] == answers
    assert selects({**selector, "matchLabels": {"b": "z"}}, Plain({"a": None})) is False


def variables(*keys, name="vars"):
    metadata = [{"name": name, "namespace": "flux"}]
    return {f"kubernetes_config_map.{name}": {"metadata": metadata, "data": dict.fromkeys(keys, "x")}}


def substituted(text="${stage}", sources=("vars",)):
    place = AnyOf(tuple(ObjectName("ConfigMap", "flux", name) for name in sources))
    return said_by(
        manifest("Service", "shop/web", "v1", spec={"a": text}), variables=Variables(place, (), False)
    )


@pytest.mark.parametrize(
    ("makers", "reader", "verdicts"),
    [
        (variables("stage"), substituted(), ["ok"]),
        (variables("zone"), substituted(), ["broken NO_VARIABLE"]),
        (variables("zone"), substituted("${stage:=live}"), []),
        (variables("zone"), substituted(sources=("vars", "unseen")), []),
        (variables("stage") | variables("zone", name="more"), substituted(sources=("vars", "more")), ["ok"]),
    ],
)
def test_a_variable_needs_one_source_that_gives_it(makers, reader, verdicts):
    assert checked(makers, reader).verdicts == verdicts


def test_a_plan_may_not_drop_a_variable():
    assert changing(variables("stage"), variables("zone"), substituted()).changes == ["broken KEY_REMOVED"]
    assert changing(variables("stage"), {}, substituted()).changes == ["broken OBJECT_REMOVED"]
    reader = substituted(sources=("vars", "unseen"))
    assert changing(variables("stage"), variables("zone"), reader).changes == ["risk KEY_REMOVED"]


@pytest.mark.parametrize(
    ("key", "labels", "problems"),
    [
        ("password", {"app.kubernetes.io/part-of": "argocd"}, []),
        ("other", {"app.kubernetes.io/part-of": "argocd"}, ["broken NO_KEY"]),
        ("password", {"app.kubernetes.io/part-of": "${name}"}, []),
        ("password", {"a": "b"}, ["broken NO_LABEL"]),
    ],
)
def test_argo_cds_settings_need_their_key_and_their_label(key, labels, problems):
    settings = manifest(
        "ConfigMap", "argocd/argocd-cm", "v1", data={"oidc.config": "name: a\nclientSecret: $sso:password\n"}
    )
    spec = {
        "data": [{"secretKey": key, "remoteRef": {"key": "/shop/db"}}],
        "target": {"template": {"metadata": {"labels": labels}}},
    }
    assert checked(in_ssm(), settings, external_secret(spec, "argocd/sso")).verdicts == [*problems, "ok"]


@pytest.mark.parametrize(
    ("writer", "path"),
    [
        (in_vault, "kv/data/shop/db"),
        (in_ssm, "shop/db"),
        (in_gcp, "projects/acme/secrets/db"),
        (in_azure, "db"),
    ],
)
def test_a_placeholder_reads_a_field(writer, path):
    reader = (
        manifest("Secret", "billing/db", "v1", stringData={"VALUE": f"<path:{path}#password>"}) + deployment()
    )
    assert checked(writer(), reader).verdicts == ["ok"]
    assert changing(writer(), writer(value=RENAMED), reader).changes == ["broken FIELD_REMOVED"]


def test_a_charts_values_may_name_an_entry():
    values = "secrets:\n  - {secretKey: a, remoteRef: {key: /shop/db, property: absent}}\n"
    assert checked(in_ssm(), values).verdicts == ["unknown NO_FIELD"]
    assert changing(in_ssm(), {}, values).changes == ["broken ENTRY_REMOVED"]


def test_another_teams_config_reads_what_it_takes_from_a_published_scope():
    config = "version: 1\nsources: {eks: 'ssm://prod/eks'}\nsecrets: {a/b: {data: {ROLE: eks.role}}}\n"
    assert is_spared(EntryName("ssm", "/prod/eks/role"), config)
    assert not is_spared(EntryName("ssm", "/prod/eks/name"), config)
