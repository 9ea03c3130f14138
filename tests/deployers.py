"""Charts, overlays and deployers, for tests of what `check` takes to be deployed."""

import yaml

from tests.estate import deployment, manifest, reading

IN_CLUSTER = "https://kubernetes.default.svc"
URL = "https://git.example.test/acme/gitops.git"
# Its ExternalSecret reads /STAGE/NAME, and its Deployment uses that.
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "values.yaml": "stage: default\nname: db\n",
    "templates/all.yaml": (
        reading("/STAGE/NAME", label="RELEASE") + deployment(label="RELEASE", secret="RELEASE")
    )
    .replace("STAGE", "{{ .Values.stage }}")
    .replace("NAME", "{{ .Values.name }}")
    .replace("RELEASE", "{{ .Release.Name }}"),
}


def write(outpub, files, folder="."):
    for name, content in files.items():
        if isinstance(content, dict) and "." not in name.rpartition("/")[2]:
            write(outpub, content, f"{folder}/{name}")
        else:
            outpub.write(
                f"{folder}/{name}", content if isinstance(content, str | bytes) else yaml.safe_dump(content)
            )


def application_spec(source, namespace="shop", url=URL):
    sources = source if isinstance(source, list) else [source]
    sources = [{"repoURL": url, "targetRevision": "main", **each} for each in sources]
    return {
        "project": "default",
        "destination": {"server": IN_CLUSTER, "namespace": namespace},
        **({"sources": sources} if isinstance(source, list) else {"source": sources[0]}),
    }


def application(name, source, namespace="shop", url=URL, **more):
    spec = application_spec(source, namespace, url) | more
    return manifest("Application", f"argocd/{name}", "argoproj.io/v1alpha1", spec=spec)


def application_set(name, generators, app_name, spec, **more):
    template = {"metadata": {"name": app_name}, "spec": spec}
    whole = {"generators": generators, "template": template, **more}
    return manifest("ApplicationSet", f"argocd/{name}", "argoproj.io/v1alpha1", spec=whole)


def cluster_secret(name, labels=(), annotations=(), server=None):
    metadata = {
        "name": name,
        "namespace": "argocd",
        "labels": {"argocd.argoproj.io/secret-type": "cluster", **dict(labels)},
        "annotations": dict(annotations),
    }
    data = {"name": name, "server": server or f"https://{name}.example.test", "config": "{}"}
    return "---\n" + yaml.safe_dump(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}
    )


def kustomization(name, path, **spec):
    own = {
        "interval": "1m",
        "prune": True,
        "path": path,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    }
    return manifest("Kustomization", f"flux-system/{name}", "kustomize.toolkit.fluxcd.io/v1", spec=own | spec)


def helm_release(label, chart, source="GitRepository", **spec):
    wanted = {
        "chart": chart,
        "sourceRef": {"kind": source, "name": "flux-system" if source == "GitRepository" else "charts"},
    }
    return manifest(
        "HelmRelease", label, "helm.toolkit.fluxcd.io/v2", spec={"chart": {"spec": wanted}, **spec}
    )


def report_of(outpub, files, *flags, code=0):
    write(outpub, files)
    return outpub("check", "--readers", ".", "--format", "json", *flags, code=code).json


def reads(report):
    """Each ExternalSecret with an entry that it reads."""
    links = (link for link in report["links"] if link["kind"] == "ExternalSecret" and link["entry"])
    return sorted({(link["reader"], link["entry"]) for link in links})


def problems(report, verdict="broken"):
    return [link["problem"] for link in report["links"] if link["verdict"] == verdict]
