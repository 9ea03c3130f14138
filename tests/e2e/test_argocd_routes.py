"""Under real Argo CD: the plugin, a remote cluster, a webhook reference and every kind of manifest."""

import pytest
import yaml

from tests.lab.argocd import ROLE_ARN, commit, write_chart
from tests.lab.eso import annotate, call, data_of, read
from tests.lab.isolation import ROOT
from tests.lab.product import CANARY, Secret
from tests.lab.programs import run

pytestmark = pytest.mark.xdist_group("cluster")

ARN = "arn:aws:iam::111122223333:role/app-"


def test_the_plugin_fills_a_chart_and_a_changed_output_arrives(argocd, outpub, open_backend, scope, tmp_path):
    backend, namespace, repository = open_backend("ssm"), argocd.kube.namespace(), tmp_path / "repository"
    outpub.write("main.tf", 'variable "arn" {}\noutput "role_arn" { value = var.arn }\n')
    write_chart(repository / "chart")
    # The plugin runs kustomize, so the chart is committed as rendered, with the placeholder as its value.
    values = yaml.safe_dump({"serviceAccountAnnotations": {ROLE_ARN: f"<path:{scope}#role_arn>"}})
    rendered = run("helm", "template", "app", repository / "chart", "-f", "-", stdin=values).stdout
    (repository / "app.yaml").write_text(rendered)
    (repository / "kustomization.yaml").write_text("resources: [app.yaml]\n")
    commit(repository)

    def publish(arn):
        run("terraform", "apply", "-auto-approve", f"-var=arn={arn}")
        outpub("apply", ".", "--to", backend.url(scope))

    publish(f"{ARN}1")
    with argocd.plugin(ROOT / "examples/argocd-plugin", {**backend.env, "OUTPUB_FROM": backend.url(scope)}):
        argocd.application(namespace, repository, ".", namespace, plugin={"name": "outpub"})
        argocd.await_role("app", namespace, f"{ARN}1")
        argocd.synced(namespace)

        publish(f"{ARN}2")
        argocd.refresh(namespace, "hard")  # Argo CD caches what a plugin printed

        argocd.await_role("app", namespace, f"{ARN}2")
        argocd.remove(namespace)


def test_argo_cd_deploys_to_a_cluster_whose_credentials_came_from_outputs(argocd, eso, eso_project, tmp_path):
    kube, namespace = argocd.kube, eso_project.namespace
    # The lab's own API, which Argo CD takes for another cluster under this address.
    outputs = {"url": kube.url, "ca": kube.ca.read_text(), "token": Secret(kube.token), "insecure": False}
    eso_project.deploy(
        outputs,
        """
        argocd:
          clusters:
            NAMESPACE:
              mode: create
              server: eks.url
              config: {bearerToken: eks.token, tlsClientConfig: {caData: eks.ca, insecure: eks.insecure}}
              namespaces: [NAMESPACE]
        """,
    )
    eso.settled(namespace, "argocd")
    write_chart(tmp_path / "repository")
    commit(tmp_path / "repository")

    helm = {"valuesObject": {"serviceAccountAnnotations": {ROLE_ARN: ARN}}}
    argocd.application(namespace, tmp_path / "repository", ".", namespace, {"name": namespace}, helm=helm)

    argocd.await_role(namespace, namespace, ARN)
    argocd.remove(namespace)
    kube.kubectl("delete", "externalsecret,secret", namespace)


def test_the_application_that_holds_every_kind_of_manifest_stays_synced(argocd, eso, eso_project):
    namespace, folder = eso_project.namespace, eso_project.outpub.folder
    eso_project.configure(
        """
        eso: {refreshInterval: 90m}
        secrets:
          NAMESPACE/all: {all: eks}
          NAMESPACE/templated:
            data: {HOST: eks.host, PORT: {value: 5432}}
            template: {DSN: "host={{ .HOST }}"}
            type: example.com/dsn
            annotations: {host: eks.host}
          fanned-NAMESPACE:
            data: {HOST: eks.host}
            namespaceSelector:
              matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [NAMESPACE]}]
        argocd:
          namespace: NAMESPACE
          clusters: {in-cluster: {mode: create, annotations: {host: eks.host}}}
          repositories: {gitops: {data: {url: "https://git.example.com/a.git", password: eks.password}}}
        flux:
          NAMESPACE/hidden: {data: {PASSWORD: eks.password}}
          NAMESPACE/plain: {kind: ConfigMap, data: {HOST: eks.host}}
        """
    )
    eso_project.publish({"host": "db.example", "password": Secret()})
    commit(folder / "out")
    argocd.application(namespace, folder / "out", ".", namespace)
    first_sync = argocd.synced(namespace)["operationState"]

    eso.settled(f"fanned-{namespace}", namespace)
    for name in ("all", "templated", "in-cluster", "gitops", "hidden"):
        eso.refresh(name, namespace)
    argocd.refresh(namespace)

    status = argocd.status(namespace)
    assert [resource["status"] for resource in status["resources"]] == ["Synced"] * 7
    assert status["operationState"] == first_sync
    argocd.remove(namespace)
    argocd.kube.kubectl("delete", "clusterexternalsecret", f"fanned-{namespace}", "--wait=false")


def test_a_webhook_reference_resolves_and_survives_rotation(argocd, eso, eso_project):
    key, path = "webhook.github.secret", "api/v1/namespaces/argocd/secrets/argocd-secret"
    config = "argocd: {secret: {mode: reference, name: NAMESPACE, data: {webhook.github.secret: eks.token}}}"
    eso_project.deploy({"token": Secret("first")}, config)
    eso.settled(eso_project.namespace, "argocd")
    argocd.kube.kubectl("patch", "secret", "argocd-secret", "--patch-file", "out/argocd-secret.patch.yaml")
    argocd.await_webhook_secret("first")

    eso_project.publish({"token": Secret()})
    eso.refresh(eso_project.namespace, "argocd")

    argocd.await_webhook_secret(CANARY)
    pointer = data_of(read(argocd.kube, "secret", "argocd-secret", "argocd"))[key]
    assert pointer == f"${eso_project.namespace}:{key}"
    call(argocd.kube, "PATCH", path, {"data": {key: None}})


def test_a_webhook_stays_closed_when_its_entry_is_destroyed(argocd, eso, eso_project):
    key, name = "webhook.github.secret", eso_project.namespace
    config = "argocd: {secret: {name: NAMESPACE, data: {webhook.github.secret: eks.token}}}"
    eso_project.deploy({"token": Secret()}, config)
    argocd.await_webhook_secret(CANARY)

    assert f"behind Argo CD's {key}" in eso_project.outpub("destroy", "--yes").stderr
    annotate(argocd.kube, "externalsecret", name, "argocd", {"force-sync": "now"})

    eso.settled(name, "argocd", "SecretSyncedError")
    assert data_of(read(argocd.kube, "secret", "argocd-secret", "argocd"))[key] == CANARY
    assert (argocd.webhook("wrong"), argocd.webhook(CANARY)) == (400, 200)
    argocd.kube.kubectl("delete", "externalsecret", name)
    call(argocd.kube, "PATCH", "api/v1/namespaces/argocd/secrets/argocd-secret", {"data": {key: None}})
