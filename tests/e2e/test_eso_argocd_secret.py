"""argocd-secret as ESO writes it, in a namespace that no Argo CD reads."""

import pytest
import yaml

from tests.e2e.live_site import Site
from tests.lab.eso import annotate, data_of, read
from tests.lab.product import CANARY, Secret

pytestmark = pytest.mark.xdist_group("cluster")

GITHUB, GITLAB = "webhook.github.secret", "webhook.gitlab.secret"
OUTPUTS = {"github": Secret(), "gitlab": Secret("other")}
BOTH = f"argocd: {{namespace: NAMESPACE, secret: {{data: {{{GITHUB}: eks.github, {GITLAB}: eks.gitlab}}%s}}}}"


def make_argocd_secret(kube, namespace, data):
    metadata = {"name": "argocd-secret", "namespace": namespace}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def as_first_released(manifest):
    """Version 0.1.0 fetched each key under its own name, with no template for it."""
    templates = manifest["spec"]["target"]["template"].pop("data")
    names = {text.strip("{ .}"): key for key, text in templates.items()}
    for item in manifest["spec"]["data"]:
        item["secretKey"] = names[item["secretKey"]]
    return manifest


@pytest.mark.parametrize("policy", ["", ", deletionPolicy: Retain"], ids=["Merge", "Retain"])
def test_a_key_outlives_its_entry_and_leaves_only_with_the_config(eso, eso_project, policy):
    kube, namespace, outpub = eso.kube, eso_project.namespace, eso_project.outpub
    own = {"server.secretkey": "theirs"}
    make_argocd_secret(kube, namespace, own)
    eso_project.configure(BOTH % policy)
    eso_project.publish(OUTPUTS)

    def data(reason="SecretSynced"):
        eso.settled("argocd-outpub", namespace, reason)
        return data_of(read(kube, "secret", "argocd-secret", namespace))

    if not policy:
        manifest = (outpub.folder / f"out/{namespace}_argocd-outpub.yaml").read_text()
        kube.apply(as_first_released(yaml.safe_load(manifest)))
        assert data() == {**own, GITHUB: CANARY, GITLAB: "other"}
    kube.kubectl("apply", "-k", "out")
    assert data() == {**own, GITHUB: CANARY, GITLAB: "other"}

    eso_project.deploy(OUTPUTS, (BOTH % policy).replace(f", {GITLAB}: eks.gitlab", ""))
    assert data() == {**own, GITHUB: CANARY}

    outpub("destroy", "--yes")
    annotate(kube, "externalsecret", "argocd-outpub", namespace, {"force-sync": "now"})
    assert data("SecretSyncedError") == {**own, GITHUB: CANARY}
    kube.kubectl("delete", "-k", "out", "--wait=false")


def test_verify_reports_a_reference_that_is_absent_or_names_no_key(outpub, eso, open_backend, scope):
    site = Site(outpub, eso, open_backend("vault2"), scope)
    make_argocd_secret(eso.kube, site.namespace, {"server.secretkey": "theirs"})
    site.declare(f"argocd: {{namespace: NS, secret: {{mode: reference, data: {{{GITHUB}: rds.password}}}}}}")
    outpub("apply")
    site.sync()
    assert "accepts unsigned webhooks" in site.until({f"{GITHUB} in argocd-secret": "secret"})

    site.kubectl("patch", "secret", "argocd-secret", "--patch-file", "out/argocd-secret.patch.yaml")
    site.until({})

    make_argocd_secret(eso.kube, site.namespace, {GITHUB: CANARY, GITLAB: f"$argocd-outpub:{GITLAB}"})
    site.kubectl("create", "configmap", "argocd-cm", "--from-literal=oidc.config=secret: $argocd-outpub:oidc")
    keys = [f"{GITHUB} in argocd-secret", f"{GITLAB} in argocd-secret", "oidc.config in argocd-cm"]
    said = site.until(dict.fromkeys(keys, "secret"))
    assert "uses another secret" in said and said.count("takes the reference's own text") == 2


def test_verify_names_the_limits_that_taking_a_cluster_over_would_lift(outpub, eso, open_backend, scope):
    site = Site(outpub, eso, open_backend("vault2"), scope)
    site.kubectl("create", "secret", "generic", "in-cluster", "--from-literal=namespaces=shop")
    cluster = "argocd: {namespace: NS, clusters: {in-cluster: {mode: create, labels: {tier: rds.tier}%s}}}"
    site.declare(cluster % "")
    outpub("apply")
    assert "sets namespaces, which ESO will remove" in site.verify().stdout

    site.deploy(cluster % ", namespaces: [shop], project: rds.tier, clusterResources: true, shard: 2")
    data = data_of(read(eso.kube, "secret", "in-cluster", site.namespace))
    assert (
        data.items()
        >= {"namespaces": "shop", "project": "gold", "clusterResources": "true", "shard": "2"}.items()
    )
