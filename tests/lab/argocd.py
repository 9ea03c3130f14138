"""Real Argo CD on the `eso` fixture's cluster, syncing from Git repositories on disk."""

import hmac
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from tests.lab import own_network
from tests.lab.eso import annotate, read
from tests.lab.kube import Kube
from tests.lab.programs import free_port, listening, missing, need, run, serving, wait_for

LOCAL = "https://kubernetes.default.svc"
PART_OF = {"app.kubernetes.io/part-of": "argocd"}
ROLE_ARN = "eks.amazonaws.com/role-arn"

# In place of the upstream charts. It takes a ServiceAccount's annotations from where Karpenter's, Velero's
# or Traefik's chart does, and shows all the values that it got in a ConfigMap.
_CHART = """\
{{- $account := .Values.serviceAccount | default dict }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  annotations: {{ .Values.serviceAccountAnnotations | default ($account.server | default $account).annotations | toJson }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ .Values | toJson | quote }}
"""  # noqa: E501


def write_chart(folder):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("apiVersion: v2\nname: stand-in\nversion: 0.1.0\n")
    (folder / "templates/all.yaml").write_text(_CHART)


def commit(folder):
    """Commits everything, and gives the revision."""
    if not (folder / ".git").exists():
        run("git", "init", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--allow-empty", "-m", "Publish", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def _own(kind, name, api_version="v1", **body):
    metadata = {"name": name, "namespace": "argocd", "labels": PART_OF}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


@dataclass
class ArgoCd:
    kube: Kube
    folder: Path
    sockets: Path
    port: int

    def application(self, name, repository, path, namespace, destination=None, **source):
        spec = {
            "project": "default",
            "destination": {"namespace": namespace, **(destination or {"server": LOCAL})},
            "source": {"repoURL": repository.as_uri(), "targetRevision": "main", "path": path, **source},
            "syncPolicy": {"automated": {"selfHeal": True}},
        }
        self.kube.apply(_own("Application", name, "argoproj.io/v1alpha1", spec=spec))

    def remove(self, *names):
        """Leaves what they deployed."""
        self.kube.kubectl("delete", "application", *names, "--wait=false")

    def refresh(self, name, depth="normal"):
        """Has Argo CD look at Git and the cluster now, as a webhook would."""
        key = "argocd.argoproj.io/refresh"
        annotate(self.kube, "application", name, "argocd", {key: depth})
        wait_for(
            lambda: key not in self._get(name)["metadata"].get("annotations", {}), f"a refresh of {name}"
        )

    def status(self, name):
        return self._get(name).get("status", {})

    def synced(self, name):
        """Waits until the Application is Synced and Healthy, with no sync under way, and gives its status."""

        def reached():
            status = self.status(name)
            states = [status.get(part, {}).get("status") for part in ("sync", "health")]
            is_idle = status.get("operationState", {}).get("phase", "Succeeded") == "Succeeded"
            return states == ["Synced", "Healthy"] and is_idle and status

        return wait_for(reached, lambda: f"{name} to sync: {self.status(name)}", timeout=150)

    def await_role(self, account, namespace, arn):
        def role():
            found = read(self.kube, "serviceaccount", account, namespace)
            return found.get("metadata", {}).get("annotations", {}).get(ROLE_ARN)

        wait_for(lambda: role() == arn, lambda: f"{account} to have {arn}, not {role()}", timeout=150)

    def webhook(self, secret):
        """The API server's status for a GitHub ping signed with the secret; None while it restarts."""
        body = b'{"hook_id": 1}'
        headers = {"X-GitHub-Event": "ping", "Content-Type": "application/json"}
        headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        with suppress(requests.RequestException):
            url = f"http://127.0.0.1:{self.port}/api/webhook"
            return requests.post(url, data=body, headers=headers, timeout=10).status_code
        return None

    def await_webhook_secret(self, secret):
        # With no secret at all, Argo CD would accept both.
        wait_for(lambda: (self.webhook("wrong"), self.webhook(secret)) == (400, 200), "the webhook's secret")
        wait_for(self.watches_settings, "the API server to watch its settings")

    def watches_settings(self):
        """A new secret restarts the API server, and it misses a change that comes before it watches again."""
        log = (self.folder / "server.log").read_text()
        return log.count(" subscribed to settings") > log.count(" unsubscribed from settings")

    @contextmanager
    def plugin(self, config_folder, env):
        """argocd-cmp-server, as the sidecar runs it, with the plugin.yaml of that folder."""
        options = [f"--config-dir-path={config_folder}"]
        with self.component("cmp-server", options, lambda: any((self.sockets / "plugins").iterdir()), env):
            yield

    def component(self, name, options, ready=lambda: True, env=None, reaches=None):
        """With `reaches`, it runs in a network of its own, from which only those ports can be reached."""
        scratch = Path(tempfile.mkdtemp(prefix=name, dir=self.folder))
        env = {
            **self.kube.env,
            "ARGOCD_BINARY_NAME": f"argocd-{name}",
            "ARGOCD_FAKE_IN_CLUSTER": "true",  # kubernetes.default.svc then means the kubeconfig's cluster
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_SYNC_WAVE_DELAY": "0",
            "ARGOCD_PLUGINSOCKFILEPATH": str(self.sockets / "plugins"),
            "ARGOCD_ASK_PASS_SOCK": str(self.sockets / "askpass"),
            **dict.fromkeys(("ARGOCD_SSH_DATA_PATH", "ARGOCD_TLS_DATA_PATH", "TMPDIR"), str(scratch)),
            **(env or {}),
        }
        wrapper = [sys.executable, own_network.__file__, ",".join(map(str, reaches))] if reaches else []
        return serving(*wrapper, "argocd", *options, env=env, ready=ready, log=self.folder / f"{name}.log")

    def _get(self, name):
        return read(self.kube, "application", name, "argocd")


def _servers(argocd):
    """Every address is given, since the defaults are names in a cluster's DNS."""
    redis_port, repo_port, unused = free_port(), free_port(), "127.0.0.1:9"
    redis, repo = f"--redis=127.0.0.1:{redis_port}", f"127.0.0.1:{repo_port}"
    loopback = ["--address=127.0.0.1", "--metrics-address=127.0.0.1", "--metrics-port=0"]
    clients = [redis, f"--repo-server={repo}", "--repo-server-plaintext"]
    yield serving(
        "redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", "",
        cwd=argocd.folder, log=argocd.folder / "redis.log", ready=lambda: listening(redis_port),
    )  # fmt: skip
    yield argocd.component("repo-server", [redis, *loopback, f"--port={repo_port}", "--disable-tls"])
    # The API server writes Argo CD's own keys into argocd-secret.
    yield argocd.component(
        "server",
        [*clients, *loopback, f"--port={argocd.port}", "--insecure", f"--dex-server={unused}"],
        lambda: argocd.watches_settings() and listening(repo_port),
    )
    # This one serves its metrics on every interface, and has no flag for their address.
    ports = [redis_port, repo_port, argocd.kube.url.rpartition(":")[2]]
    yield argocd.component("application-controller", [*clients, f"--commit-server={unused}"], reaches=ports)
    addresses = [f"--{name}-addr=127.0.0.1:{free_port()}" for name in ("metrics", "probe", "webhook")]
    yield argocd.component(
        "applicationset-controller", [f"--argocd-repo-server={repo}", "--repo-server-plaintext", *addresses]
    )


@pytest.fixture(scope="session")
def argocd(request, tmp_path_factory):
    """Its application controller can reach no cluster but the `eso` fixture's."""
    for program in ("argocd", "redis-server", "helm", "kustomize", "git"):
        need(program)
    if run(*own_network.UNSHARE, "true", check=False).returncode:
        missing("unshare may not make a network namespace")
    kube = request.getfixturevalue("eso").kube
    anything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    kube.apply(
        _own("ConfigMap", "argocd-cm"),
        _own("ConfigMap", "argocd-rbac-cm"),
        _own("Secret", "argocd-secret"),
        _own("AppProject", "default", "argoproj.io/v1alpha1", spec=anything),
    )
    with ExitStack() as stack:
        # pytest's folders can be too long for a socket's path.
        sockets = Path(tempfile.mkdtemp(prefix="argocd-"))
        stack.callback(shutil.rmtree, sockets)
        (sockets / "plugins").mkdir()
        running = ArgoCd(kube, tmp_path_factory.mktemp("argocd"), sockets, free_port())
        # The repo server makes its checkouts unreadable, and pytest could not remove them.
        stack.callback(run, "chmod", "-R", "u+rwX", running.folder, check=False)
        for server in _servers(running):
            stack.enter_context(server)
        yield running
