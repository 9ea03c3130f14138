"""The table of deployers."""

import re

from outpub.estate.deployers import (
    application,
    application_set,
    flux_kustomization,
    helm_release,
    resource_set,
)
from outpub.estate.deployers.base import Follow
from outpub.manifests.external_secret_spec import Fields, text_at

DEPLOYERS: dict[tuple[str, str], Follow] = {
    ("argoproj.io", "Application"): application.follow,
    ("argoproj.io", "ApplicationSet"): application_set.follow,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): flux_kustomization.follow,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): helm_release.follow,
    ("fluxcd.controlplane.io", "ResourceSet"): resource_set.follow,
}
# A text with none of these holds no deployer, and none of Flux's sources.
HAS_DEPLOYERS = re.compile(
    r"""kind"?: *["']?(Application|HelmRelease|ResourceSet)|(kustomize|source)\.toolkit\.fluxcd\.io/v"""
)
FLUX_SOURCES = "source.toolkit.fluxcd.io"


def group_and_kind(data: Fields) -> tuple[str, str]:
    return text_at(data, "apiVersion").rpartition("/")[0], text_at(data, "kind")


def is_deployer(data: Fields) -> bool:
    """Whether the object is a deployer, or a source that Flux's deployers name."""
    group, kind = group_and_kind(data)
    return (group, kind) in DEPLOYERS or group == FLUX_SOURCES
