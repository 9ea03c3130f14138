"""What `check` takes to be deployed equals what the real Argo CD deploys."""

import json

import pytest
import yaml

from tests.deployers import (
    CHART,
    application,
    application_set,
    application_spec,
    cluster_secret,
    reads,
    report_of,
)
from tests.estate import reading
from tests.lab.argocd import commit
from tests.lab.programs import wait_for

pytestmark = pytest.mark.xdist_group("cluster")

SYNCED = {"syncPolicy": {"automated": {}}}


def repository(url, namespace):
    """Every Application's name starts with the namespace, since they share Argo CD with other tests."""

    def app(name, source):
        return application(f"{namespace}-{name}", source, namespace, url, **SYNCED)

    def app_set(name, generator, app_name, stage, **more):
        source = {"path": "charts/shop", "helm": {"values": f"stage: '{stage}'"}}
        spec = application_spec(source, namespace, url) | SYNCED
        return application_set(f"{namespace}-{name}", [generator], f"{namespace}-{app_name}", spec, **more)

    git = {"repoURL": url, "revision": "main"}
    tiers = {"list": {"elements": [{"tier": "gold"}, {"tier": "tin"}]}}
    clusters = {"clusters": {"selector": {"matchLabels": {"test": namespace}}}}
    files = {"git": {**git, "files": [{"path": "teams/*/team.yaml"}]}}
    merge = {
        "merge": {
            "mergeKeys": ["team"],
            "generators": [files, {"list": {"elements": [{"team": "red", "tier": "merged"}]}}],
        }
    }
    helm = {
        "releaseName": "own-name",
        "valueFiles": ["$git/env/a.yaml"],
        "values": "name: ignored",
        "valuesObject": {"stage": "object"},
    }
    patch = {
        "target": {"kind": "ExternalSecret"},
        "patch": "- {op: replace, path: /spec/data/0/remoteRef/key, value: /patched}",
    }
    apps = [
        app("helm", [{"path": "charts/shop", "helm": helm}, {"ref": "git"}]),
        app(
            "set",
            {
                "path": "charts/shop",
                "helm": {
                    "values": "stage: text",
                    "parameters": [{"name": "stage", "value": "$ARGOCD_APP_NAMESPACE"}],
                },
            },
        ),
        app("overlay", {"path": "overlay", "kustomize": {"namePrefix": "b-", "patches": [patch]}}),
        app("folder", {"path": "plain", "directory": {"recurse": True, "exclude": "{skip/*,b.yaml}"}}),
        app_set(
            "folders",
            {"git": {**git, "directories": [{"path": "teams/*"}, {"path": "teams/blue", "exclude": True}]}},
            "{{path.basenameNormalized}}",
            "{{path[0]}}",
        ),
        app_set(
            "matrix",
            {"matrix": {"generators": [clusters, tiers | {"selector": {"matchLabels": {"tier": "gold"}}}]}},
            "{{ .tier }}",
            "{{ .metadata.annotations.zone | normalize }}",
            goTemplate=True,
        ),
        app_set(
            "merge",
            merge,
            "m-{{ .team }}",
            "{{ .tier }}",
            goTemplate=True,
            templatePatch='spec: { {{ if eq .team "blue" }}source: {helm: {releaseName: by-patch}} {{ end }} }',
        ),
    ]
    return {
        "root.yaml": application(namespace, {"path": "apps"}, "argocd", url, **SYNCED),
        "cluster.yaml": cluster_secret(
            namespace, {"test": namespace}, {"zone": "North_1"}, f"https://{namespace}.invalid"
        ),
        "apps/all.yaml": "".join(apps),
        "charts/shop": CHART | {"templates/all.yaml": CHART["templates/all.yaml"].rpartition("---")[0]},
        "env/a.yaml": "{stage: file, name: file}",
        "overlay": {
            "kustomization.yaml": "{namePrefix: a-, resources: [db.yaml]}",
            "db.yaml": reading("/x", label="db"),
        },
        "plain": {
            f"{path}.yaml": reading(f"/{path}", label=path[-1]) for path in ("a", "b", "sub/c", "skip/d")
        },
        "teams": {f"{team}/team.yaml": f"{{team: {team}, tier: own}}" for team in ("red", "blue")},
    }


def test_a_varied_repository_deploys_the_same_external_secrets(argocd, outpub):
    kube, namespace = argocd.kube, argocd.kube.namespace()
    files = repository(outpub.folder.as_uri(), namespace)
    report = report_of(outpub, files)
    ours = reads({"links": [link for link in report["links"] if link["env"]]})
    assert len(ours) == 9 and not report["unreadable"]
    commit(outpub.folder)
    kube.apply(*yaml.safe_load_all(files["cluster.yaml"] + files["root.yaml"]))

    def theirs():
        items = json.loads(kube.kubectl("get", "externalsecrets", "-n", namespace, "-o", "json").stdout)[
            "items"
        ]
        return sorted(
            (f"{namespace}/{each['metadata']['name']}", each["spec"]["data"][0]["remoteRef"]["key"])
            for each in items
        )

    def named(kind):
        return [
            name
            for name in kube.kubectl("get", kind, "-n", "argocd", "-o", "name").stdout.split()
            if namespace in name
        ]

    try:
        wait_for(lambda: theirs() == ours, lambda: f"Argo CD to deploy {ours}, not {theirs()}", timeout=200)
        # The root, and one for each ExternalSecret but the folder's second.
        assert len(named("applications")) == 9
    finally:
        argocd.remove(namespace)
        for kind in ("applicationsets", "applications", "secrets"):
            kube.kubectl("delete", "-n", "argocd", "--wait=false", *named(kind), check=False)
        kube.kubectl("delete", "externalsecrets", "--all", "-n", namespace, "--wait=false")
