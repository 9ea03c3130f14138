"""What a gcp:// or azure:// URL may say, and the SecretStore that it gives. Nothing is contacted."""

import pytest

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity
from outpub.model.urls import Url
from outpub.remote.endpoint import is_loopback
from outpub.stores.registry import rules_for

KEY = "projects/p/locations/{}/keyRings/r/cryptoKeys/k"
ACCOUNT = {"name": "eso", "namespace": "tools"}
PROVIDERS = [
    ("gcp://acme/prod", Identity(), {"gcpsm": {"projectID": "acme"}}),
    (
        "gcp://acme/prod?location=europe-west1",
        Identity("gke", "eso", "tools", cluster_project="clusters"),
        {
            "gcpsm": {
                "projectID": "acme",
                "location": "europe-west1",
                "auth": {"workloadIdentity": {"clusterProjectID": "clusters", "serviceAccountRef": ACCOUNT}},
            }
        },
    ),
    (
        "azure://acme/prod",
        Identity(),
        {"azurekv": {"vaultUrl": "https://acme.vault.azure.net", "authType": "WorkloadIdentity"}},
    ),
    (
        "azure://acme/prod?cloud=china",
        Identity("aks", "eso", "tools", audiences=("api://AzureADTokenExchangeChina",)),
        {
            "azurekv": {
                "vaultUrl": "https://acme.vault.azure.cn",
                "environmentType": "ChinaCloud",
                "authType": "WorkloadIdentity",
                "serviceAccountRef": {**ACCOUNT, "audiences": ["api://AzureADTokenExchangeChina"]},
            }
        },
    ),
]


def rules(text):
    return rules_for(Url.parse(text))


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("gcp://", "project's id"),
        ("gcp:///prod", "project's id"),
        ("gcp://acme//eks", "empty"),
        ("gcp://acme/a?keep=0", "whole number"),
        ("gcp://acme/a?location=eu&replication=eu", "no replicas"),
        ("gcp://acme/a?location=x.invalid/", "one region"),
        ("gcp://acme/a?replication=automatic,eu", "automatic or regions"),
        ("gcp://acme/a?kms-key=mine", "projects/P"),
        (f"gcp://acme/a?kms-key={KEY.format('eu')}", "each location of the secret: global"),
        (f"gcp://acme/a?replication=eu,us&kms-key={KEY.format('eu')}", "secret: eu, us"),
        ("gcp://acme/a?tag.Team=x", "not a GCP label"),
        ("gcp://acme/a?tag.team=a.b", "not a GCP label"),
        ("gcp://acme/a?tag.outpub=x", "outpub's own"),
        ("gcp://acme/a?endpoint=http://store.invalid", "unencrypted"),
        ("gcp://acme/a?endpoint=localhost:8085", "https://HOST"),
        ("gcp://acme/a?endpoint=https://localhost:99999", "https://HOST"),
        ("azure://acme.vault.azure.net/a", "not its host"),
        ("azure://acme//eks", "empty"),
        ("azure://acme/a?cloud=mars", "public, china, usgovernment"),
        ("azure://acme/a?credential=az", "cli"),
        ("azure://acme/a?endpoint=http://127.0.0.1:8443", "https://"),
        ("azure://acme/a?endpoint=https://store.invalid\\.localhost", "https://HOST"),
        ("azure://acme/a?tag.Outpub-2=x", "outpub's own"),
        ("azure://acme/a?tag.note=" + "x" * 257, "over 256"),
        ("azure://acme/a?" + "&".join(f"tag.t{number}=x" for number in range(15)), "room for 14"),
    ],
    ids=lambda text: text[:60],
)
def test_a_wrong_url_is_explained(url, problem):
    with pytest.raises(ConfigError, match=problem):
        rules(url)


def test_only_a_literal_loopback_host_counts_as_loopback():
    hosts = ["localhost:1", "127.0.0.1", "[::1]:1", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"]
    assert [is_loopback(f"https://{host}") for host in hosts] == [True] * 3 + [False] * 3


def test_a_regional_secret_has_a_regional_host():
    assert rules("gcp://acme/a").endpoint == "https://secretmanager.googleapis.com"
    assert (
        rules("gcp://acme/a?location=us-east1").endpoint
        == "https://secretmanager.us-east1.rep.googleapis.com"
    )


@pytest.mark.parametrize(("url", "longest"), [("gcp://acme", 255), ("azure://acme", 127)])
def test_names_are_checked_at_their_limit(url, longest):
    assert rules(url).name_problem("x" * longest) is None
    assert str(longest) in rules(url).name_problem("x" * (longest + 1))


@pytest.mark.parametrize(("url", "identity", "provider"), PROVIDERS)
def test_the_secret_store_uses_workload_identity(url, identity, provider):
    assert rules(url).eso_provider(identity) == provider


@pytest.mark.parametrize("url", ["gcp://acme", "azure://acme"])
@pytest.mark.parametrize("identity", [Identity("irsa"), Identity(role="r"), Identity(audiences=("a",))])
def test_an_identity_setting_that_would_be_ignored_is_an_error(url, identity):
    with pytest.raises(ConfigError):
        rules(url).eso_provider(identity)


def test_the_api_server_accepts_the_secret_stores(kube_with_crds):
    stores = [
        {
            "apiVersion": "external-secrets.io/v1",
            "kind": "ClusterSecretStore",
            "metadata": {"name": f"gcp-azure-{number}"},
            "spec": {"provider": rules(url).eso_provider(identity)},
        }
        for number, (url, identity, _) in enumerate(PROVIDERS)
    ]
    kube_with_crds.apply(*stores)
    stored = kube_with_crds.get("clustersecretstore", "gcp-azure-1")["spec"]["provider"]["gcpsm"]
    assert PROVIDERS[1][2]["gcpsm"].items() <= stored.items()
