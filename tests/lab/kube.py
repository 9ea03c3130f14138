"""A real Kubernetes API: etcd and kube-apiserver, with no nodes."""

import json
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
import yaml

from tests.lab.front import self_signed
from tests.lab.programs import free_port, listening, need, need_folder, run, serving, wait_for


@dataclass
class Kube:
    url: str
    token: str
    ca: Path
    kubeconfig: Path

    @property
    def env(self):
        return {"KUBECONFIG": str(self.kubeconfig)}

    def kubectl(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.env, **options)

    def apply(self, *objects):
        self.kubectl("apply", "--validate=strict", "-f", "-", stdin=yaml.safe_dump_all(objects))

    def get(self, kind, name, namespace="default"):
        found = self.kubectl("get", kind, name, "-n", namespace, "-o", "json", "--ignore-not-found").stdout
        return json.loads(found) if found else None

    def namespace(self, name=None):
        name = name or f"test-{secrets.token_hex(4)}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def install_crds(self, pattern):
        for crd in sorted(need_folder("OUTPUB_TEST_CRDS").glob(pattern)):
            self.kubectl("apply", "--server-side", "-f", crd)
        # kubectl fails at once on a CRD that has no status yet.
        established = ("wait", "--for=condition=Established", "crd", "--all")
        wait_for(lambda: self.kubectl(*established, check=False).returncode == 0, "the CRDs")

    def ready(self):
        try:
            headers = {"Authorization": f"Bearer {self.token}"}
            return requests.get(f"{self.url}/readyz", headers=headers, verify=self.ca, timeout=5).ok
        except requests.RequestException:
            return False


@contextmanager
def cluster(folder, namespace="default"):
    for program in ("etcd", "kube-apiserver", "kubectl"):
        need(program)
    port, client_port, peer = free_port(), free_port(), f"http://127.0.0.1:{free_port()}"
    etcd = f"http://127.0.0.1:{client_port}"
    certificate, key = self_signed(folder)
    kube = Kube(f"https://127.0.0.1:{port}", secrets.token_hex(16), certificate, folder / "kubeconfig")
    (folder / "tokens.csv").write_text(f"{kube.token},admin,admin,system:masters\n")
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "lab", "cluster": {"server": kube.url, "certificate-authority": str(certificate)}}
        ],
        "users": [{"name": "lab", "user": {"token": kube.token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab", "namespace": namespace}}],
        "current-context": "lab",
    }
    kube.kubeconfig.write_text(yaml.safe_dump(kubeconfig))
    etcd_options = [
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    api_options = [
        f"--etcd-servers={etcd}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        f"--service-account-issuer={kube.url}",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=127.1.0.0/24",
        "--disable-admission-plugins=ServiceAccount",
    ]
    with (
        serving("etcd", *etcd_options, log=folder / "etcd.log", ready=lambda: listening(client_port)),
        serving("kube-apiserver", *api_options, log=folder / "api.log", ready=kube.ready),
    ):
        yield kube


@pytest.fixture(scope="session")
def kube(tmp_path_factory):
    """Shared by many tests, so each works in a namespace of its own. No controller runs against it."""
    with cluster(tmp_path_factory.mktemp("kube")) as api:
        yield api


@pytest.fixture(scope="session")
def kube_with_crds(request):
    need_folder("OUTPUB_TEST_CRDS")
    api = request.getfixturevalue("kube")
    api.install_crds("*.yaml")
    return api


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Gives the tests of `kube` to one worker, since each worker would start a server of its own."""
    for item in items:
        if {"kube", "kube_with_crds"} & set(item.fixturenames) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("kube"))
