"""The likeliest SecretStore for a URL, which `outpub init` writes into a first config."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from outpub.model.urls import Url

WORKLOAD_IDENTITY_ADVICE = (
    "ESO reads with its own pod's workload identity.",
    "For a service account of your own, add serviceAccount: NAMESPACE/NAME.",
)


@dataclass(frozen=True, slots=True)
class StarterStore:
    url: Url  # with what the environment adds to it, since ESO does not share that environment
    advice: tuple[str, ...]
    create: Mapping[str, str] = field(default_factory=dict)  # empty if ESO cannot read the store
    warnings: tuple[str, ...] = ()


def with_option(url: Url, option: str, value: str | None) -> Url:
    """Adds an option to the URL, unless it already has one of that name."""
    return replace(url, options={option: value, **url.options}) if value else url
