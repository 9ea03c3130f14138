"""A secret's mark, labels, replication and keys: reading them, and making them what the URL asks."""

from google.cloud.secretmanager_v1 import CustomerManagedEncryption, Replication, Secret

from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.stores.gcp.placement import GLOBAL, Placement
from outpub.stores.gcp.rules import MARK_KEY, MOST_LABELS, GcpRules


def mark_of(secret: Secret) -> Mark | None:
    return Mark.decode(secret.annotations.get(MARK_KEY))


def why_managed(secret: Secret) -> str | None:
    return "Secret Manager has a rotation schedule for it" if "rotation" in secret else None


def why_misplaced(secret: Secret, placement: Placement) -> str | None:
    places = tuple(sorted(_keys(secret, placement)))
    if not placement.chosen or places == placement.places:
        return None
    actual = "automatic" if places == (GLOBAL,) else ",".join(places)
    return f"GCP cannot change its replication, so the URL would need replication={actual}"


def outdated(secret: Secret, rules: GcpRules) -> tuple[str, ...]:
    differences = {
        "labels": not rules.labels.items() <= dict(secret.labels).items(),
        "KMS key": _needs_keys(secret, rules.placement),
    }
    return tuple(setting for setting, differs in differences.items() if differs)


def new_secret(mark: Mark, rules: GcpRules) -> Secret:
    return Secret(labels=rules.labels, annotations={MARK_KEY: mark.encode()}, **_placed(rules.placement))


def changes(secret: Secret, mark: Mark, rules: GcpRules) -> dict[str, object]:
    """The fields to update. An update replaces a whole map, so other people's keys are sent again."""
    fields: dict[str, object] = {}
    if mark_of(secret) != mark:
        fields["annotations"] = {**secret.annotations, MARK_KEY: mark.encode()}
    if (labels := {**secret.labels, **rules.labels}) != dict(secret.labels):
        if len(labels) > MOST_LABELS:
            raise StoreError(f"{secret.name} would have more than GCP's {MOST_LABELS} labels. Remove some.")
        fields["labels"] = labels
    if _needs_keys(secret, rules.placement):
        fields |= _placed(rules.placement)
    return fields


def unmarked(secret: Secret) -> Secret:
    annotations = {key: text for key, text in secret.annotations.items() if key != MARK_KEY}
    labels = {key: text for key, text in secret.labels.items() if key != MARK_KEY}
    return Secret(name=secret.name, etag=secret.etag, annotations=annotations, labels=labels)


def _needs_keys(secret: Secret, placement: Placement) -> bool:
    return bool(placement.keys) and _keys(secret, placement) != placement.keys


def _keys(secret: Secret, placement: Placement) -> dict[str, str]:
    if placement.location:
        return {placement.location: secret.customer_managed_encryption.kms_key_name}
    replicas = secret.replication.user_managed.replicas
    keys = {replica.location: replica.customer_managed_encryption.kms_key_name for replica in replicas}
    return keys or {GLOBAL: secret.replication.automatic.customer_managed_encryption.kms_key_name}


def _placed(placement: Placement) -> dict[str, object]:
    def encryption(place: str) -> dict[str, object]:
        key = placement.keys.get(place)
        return {"customer_managed_encryption": CustomerManagedEncryption(kms_key_name=key)} if key else {}

    if placement.location:
        return encryption(placement.location)
    if placement.places == (GLOBAL,):
        return {"replication": Replication(automatic=encryption(GLOBAL))}
    replicas = [{"location": place, **encryption(place)} for place in placement.places]
    return {"replication": Replication(user_managed={"replicas": replicas})}
