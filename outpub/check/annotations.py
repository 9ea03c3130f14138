"""An ApplicationSet's use of the annotations of the cluster Secrets that outpub generates."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from outpub.check.chains import Chain, Supply, chain_of
from outpub.check.findings import Verdict
from outpub.check.verdicts import Outcome
from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.errors import suggestion
from outpub.readers.found import AnnotationUse


def follow_annotations(uses: Iterable[AnnotationUse], supplies: Iterable[Supply]) -> Iterator[Chain]:
    """Adds each ApplicationSet to the chains that it is behind. Yields the uses that no chain reaches."""
    clusters = [supply for supply in supplies if supply.manifest.is_generated and _is_cluster(supply)]
    for use in uses:
        for cluster in clusters:
            answers = [_selects(selector, cluster) for selector in use.selectors]
            if all(answer is False for answer in answers):
                continue
            for chain in cluster.annotations.get(use.key, ()):
                chain.workloads[str(use.manifest)] = None
            if use.key not in cluster.annotations and not use.is_optional:
                yield _lacking(
                    use, cluster, is_sure=all(answers) and use.manifest.is_final and not cluster.is_merged
                )


def _is_cluster(supply: Supply) -> bool:
    return supply.labels.get(SECRET_TYPE) == "cluster" or (
        supply.is_merged and supply.manifest.name.endswith("-merge")
    )


def _selects(selector: Fields, cluster: Supply) -> bool | None:
    """Returns None if that cannot be told."""
    terms = [(key, "In", [value]) for key, value in mapping_at(selector, "matchLabels").items()]
    for term in mappings_in(selector.get("matchExpressions")):
        values = term.get("values")
        terms.append(
            (text_at(term, "key"), text_at(term, "operator"), values if isinstance(values, list) else [])
        )
    answers = [
        None
        if cluster.is_merged and key not in cluster.labels
        else _holds(cluster.labels, key, operator, values)
        for key, operator, values in terms
    ]
    return False if False in answers else None if None in answers else True


def _holds(labels: Mapping[str, str | None], key: str, operator: str, values: list[object]) -> bool | None:
    if operator in ("Exists", "DoesNotExist"):
        return (key in labels) == (operator == "Exists")
    if labels.get(key, "") is None or any("{{" in str(value) for value in values):
        return None
    return (labels.get(key) in [str(value) for value in values]) == (operator == "In")


def _lacking(use: AnnotationUse, cluster: Supply, *, is_sure: bool) -> Chain:
    problem = f"{use.manifest} uses the annotation {use.key}, which outpub does not give the cluster {cluster.secret}."
    problem += suggestion(use.key, cluster.annotations)
    remedy = f"Correct the name, or add the annotation at {cluster.manifest.location}."
    outcome = Outcome(Verdict.BROKEN if is_sure else Verdict.UNKNOWN, None, problem, remedy)
    chain = chain_of(cluster.manifest, use.location, None, outcome)
    chain.link = replace(chain.link, secret=cluster.secret, key=use.key)
    chain.workloads[str(use.manifest)] = None
    return chain
