"""The facts of the resources of Terraform's Kubernetes provider."""

import pytest

from outpub.estate.facts import Plain
from outpub.estate.places import ObjectName
from outpub.estate.terraform import kept_of, origin_in
from outpub.sources.formats.resources import Resource

CLUSTER = {"argocd.argoproj.io/secret-type": "cluster"}


def facts(kind, metadata=(), unknown=None, sensitive=None, is_data=False, **attributes):
    attributes = {"metadata": [{"name": "vars", "namespace": "shop", **dict(metadata)}], **attributes}
    resource = Resource(f"{kind}.x", "", kind, "x", is_data, attributes, unknown or {}, sensitive=sensitive)
    return kept_of(resource, origin_in("state", resource.address))


@pytest.mark.parametrize("kind", ["kubernetes_secret", "kubernetes_secret_v1", "kubernetes_secret_v1_data"])
def test_a_secret_gives_its_keys_and_no_value(kind):
    [made] = facts(kind, data={"name": "CANARY"}, binary_data={"key": "CANARY"})
    assert (made.place, list(made.keys)) == (ObjectName("Secret", "shop", "vars"), ["name", "key"])
    assert not made.has_other_keys
    assert made.is_merged == kind.endswith("_data")
    assert "CANARY" not in repr(made)


def test_a_cluster_secret_shows_what_an_application_set_sees():
    metadata = {"labels": CLUSTER, "annotations": {"role": "arn"}}
    data = {"name": "prod", "server": "https://prod", "config": "CANARY"}
    [made] = facts("kubernetes_secret_v1", metadata, sensitive={"data": True}, data=data)
    assert made.plain == Plain(CLUSTER, {"role": "arn"}, {"name": "prod", "server": "https://prod"})


@pytest.mark.parametrize(
    ("marks", "data"),
    [
        ({"sensitive": {"data": {"a": True}}}, {"a": None, "b": "2"}),
        ({"sensitive": {"data": True}}, {"a": None, "b": None}),
        ({"unknown": {"data": {"c": True}}}, {"a": "1", "b": "2", "c": None}),
        (
            {"sensitive": [[{"value": "data"}, {"value": {"value": "a", "type": "string"}}]]},
            {"a": None, "b": "2"},
        ),
    ],
)
def test_a_config_map_shows_no_value_that_is_sensitive_or_unknown(marks, data):
    [made] = facts("kubernetes_config_map_v1", data={"a": "1", "b": "2"}, **marks)
    assert (made.plain.data, list(made.keys), made.has_other_keys) == (data, list(data), False)


@pytest.mark.parametrize(
    "attributes",
    [
        {"unknown": {"data": True}},
        {"data": "$(unknown)"},
        {"data": {"$(unknown)": "x"}},
        {"data_wo_revision": 1},
        {"metadata": {"annotations": {"kubernetes.io/service-account.name": "ci"}}},
    ],
)
def test_keys_that_terraform_does_not_show_leave_a_secret_open(attributes):
    [made] = facts("kubernetes_secret_v1", **attributes)
    assert (made.keys, made.has_other_keys) == ({}, True)


@pytest.mark.parametrize(
    ("metadata", "unknown", "namespace", "name"),
    [
        ({"namespace": None}, {}, "default", "vars"),
        ({"namespace": None}, {"namespace": True}, None, "vars"),
        ({"namespace": "$(unknown)", "name": "a-$(unknown)"}, {}, None, "a-$(unknown)"),
        ({"name": None, "generate_name": "db-"}, {"name": True}, "shop", "db-$(unknown)"),
    ],
)
def test_a_name_is_known_only_as_far_as_terraform_knows_it(metadata, unknown, namespace, name):
    [made] = facts("kubernetes_config_map", metadata, {"metadata": [unknown]})
    assert made.place == ObjectName("ConfigMap", namespace, name)


def test_unknown_annotations_may_be_any():
    [made] = facts("kubernetes_secret", {"labels": CLUSTER}, {"metadata": [{"annotations": True}]})
    assert made.plain == Plain(CLUSTER, is_whole=False)


def test_a_data_block_makes_nothing():
    assert facts("kubernetes_secret", is_data=True) == facts("kubernetes_config_map", is_data=True) == []
