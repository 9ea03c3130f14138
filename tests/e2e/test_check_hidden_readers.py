"""A plan that removes an entry does not pass because its reader is hard to find, or could not be read."""

import json
import os

import pytest
import yaml

from tests.estate import external_secret, manifest, parameter, plan_of, reading
from tests.lab.eso import any_shape_crd
from tests.lab.product import state
from tests.lab.programs import need

CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
READER = reading("/shop/token")
OTHER = reading("/shop/host", label="shop/other")
REPOINTS = [{"op": "replace", "path": "/spec/data/0/remoteRef/key", "value": "/shop/token"}]


def removal(outpub, files, *flags, code):
    block = {"data.aws_ssm_parameter.image": {"name": "/aws/service/images/latest"}}
    outpub.write("plan.json", plan_of({"aws_ssm_parameter.token": parameter("/shop/token")} | block, block))
    (outpub.folder / "gitops").mkdir(exist_ok=True)
    for name, text in files.items():
        outpub.write(f"gitops/{name}", text)
    return outpub("check", "--tfplan", "plan.json", "--readers", "gitops", *flags, code=code)


def in_chart(template, chart=CHART):
    return {"shop/Chart.yaml": chart, "shop/templates/all.yaml": template}


FOUND = {
    "values file": in_chart(external_secret({"data": "DATA"}).replace("DATA", "{{ toJson .Values.data }}"))
    | {"shop/values-prod.yaml": "data: [{remoteRef: {key: /shop/token}}]"},
    "namespace in brackets": in_chart(READER + "  namespaces: [{{ .Release.Namespace }}]\n"),
    "capabilities": in_chart(
        '{{ if .Capabilities.APIVersions.Has "external-secrets.io/v1/ClusterSecretStore" }}\n'
        + READER
        + "{{ end }}"
    ),
    "no dependencies": in_chart(
        READER, CHART + "dependencies: [{name: a, version: 1.0.0, repository: 'file://../a'}]"
    ),
    "overlay without extension": {
        "base/kustomization.yaml": "resources: [all.yaml]",
        "base/all.yaml": reading("/base/db"),
        "prod/Kustomization": yaml.safe_dump(
            {
                "resources": ["../base"],
                "patches": [{"target": {"kind": "ExternalSecret"}, "patch": json.dumps(REPOINTS)}],
            }
        ),
    },
}


@pytest.mark.parametrize("files", FOUND.values(), ids=FOUND)
def test_a_reader_in_a_chart_or_an_overlay_stops_the_plan(outpub, files):
    need("helm")
    assert "removes /shop/token" in removal(outpub, files | {"other.yaml": OTHER}, code=3).text


@pytest.mark.parametrize("name", ["shop/extras/secret.yaml", "secret.yaml.gotmpl"])
def test_a_reader_that_no_render_uses_is_judged_or_named(outpub, name):
    need("helm")
    assert name in removal(outpub, in_chart(OTHER) | {name: READER}, code=None).text


@pytest.mark.parametrize(
    "files", [{}, {"other.yaml": OTHER, "app.yaml": READER + "  {{- if .Values.a }}\n  a: b\n  {{- end }}\n"}]
)
def test_a_removal_fails_while_what_may_read_it_was_not_read(outpub, files):
    assert "the plan removes /shop/token, and " in removal(outpub, files, code=1).text


def test_a_file_that_its_kustomization_leaves_out_breaks_nothing(outpub):
    files = {"kustomization.yaml": "resources: [other.yaml]", "other.yaml": OTHER, "retired.yaml": READER}
    assert "may not be deployed" in removal(outpub, files, code=0).text


def test_a_base_over_ssh_is_not_fetched(outpub, monkeypatch):
    git = outpub.write("../bin/git", '#!/bin/sh\necho "$@" >> "$0.calls"\nexit 1\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{git.parent}{os.pathsep}{os.environ['PATH']}")
    files = {
        "kustomization.yaml": "resources: [all.yaml, 'deploy@127.0.0.1:acme/bases.git//db']",
        "all.yaml": READER,
    }
    removal(outpub, files, code=3)
    calls = git.with_suffix(".calls")
    assert not calls.exists() or "127.0.0.1" not in calls.read_text()


def test_a_cluster_is_checked_with_a_role_that_may_not_list_every_kind(outpub, kube_with_crds):
    kube = kube_with_crds
    namespace = kube.namespace()
    kube.apply(any_shape_crd("secrets.hashicorp.com/v1beta1", "VaultStaticSecret", "vaultstaticsecrets"))
    kube.kubectl("wait", "--for=condition=Established", "crd/vaultstaticsecrets.secrets.hashicorp.com")
    spec = {"mount": "kv", "path": namespace, "destination": {"name": "db"}}
    static = manifest("VaultStaticSecret", f"{namespace}/static", "secrets.hashicorp.com/v1beta1", spec=spec)
    kube.apply(*yaml.safe_load_all(static + reading(namespace, label=f"{namespace}/db")))
    kinds = "externalsecrets,clusterexternalsecrets,secretstores,clustersecretstores,deployments"
    kube.kubectl("create", "clusterrole", namespace, "--verb=list", f"--resource={kinds}")
    kube.kubectl("create", "serviceaccount", "reader", "-n", namespace)
    kube.kubectl(
        "create",
        "clusterrolebinding",
        namespace,
        f"--clusterrole={namespace}",
        f"--serviceaccount={namespace}:reader",
    )
    limited = yaml.safe_load(kube.kubeconfig.read_text())
    limited["users"][0]["user"]["token"] = kube.kubectl(
        "create", "token", "reader", "-n", namespace
    ).stdout.strip()

    def checked(kubeconfig):
        # Other tests may have left broken links in the cluster.
        report = outpub(
            "check", "--cluster", "--format", "json", env={"KUBECONFIG": str(kubeconfig)}, code=None
        ).json
        assert report["errors"] == []
        kinds = {each["kind"] for each in report["links"] if each["reader"].startswith(namespace)}
        return kinds, " ".join(report["unreadable"])

    assert checked(kube.kubeconfig) == ({"ExternalSecret", "VaultStaticSecret"}, "")
    kinds, unread = checked(outpub.write("../limited", yaml.safe_dump(limited)))
    assert kinds == {"ExternalSecret"}
    assert "VaultStaticSecret" in unread and "SecretProviderClass" not in unread

    publish = ("apply", "-", "--to", "file://store.json?scope=prod")
    outpub(*publish, stdin=state({"kept": "a", "old": "b"}))
    prune = (*publish, "--prune", "--cluster")
    refused = outpub(*prune, stdin=state({"kept": "a"}, 2), env={"KUBECONFIG": "../limited"}, code=1)
    assert "VaultStaticSecret" in refused.stderr and "prod/old" in (outpub.folder / "store.json").read_text()
