"""The kustomization.yaml of an out folder."""

from collections.abc import Iterable

from outpub.yaml_files.text import dump_yaml


def kustomization(notice: str, resources: Iterable[str]) -> str:
    body = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": sorted(resources),
    }
    return f"# {notice}\n{dump_yaml(body)}"
