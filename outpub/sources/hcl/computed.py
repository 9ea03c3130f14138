"""What a reference to a resource's attribute gives: the written argument, or what follows from its name."""

import re
from collections.abc import Callable

from outpub.model.links import UNKNOWN_PART, UNKNOWN_SUFFIX
from outpub.sources.hcl.expressions import HclBlock
from outpub.sources.hcl.values import OPAQUE, Opaque, Term, concealed

# The arguments that hold an entry's or an object's value.
VALUES = frozenset(
    {"value", "insecure_value", "secret_string", "secret_data", "data_json", "data", "binary_data"}
)
# A provider's schema says what is sensitive. Without it, the name has to tell.
_SECRET = re.compile(
    r"password|passphrase|token|private_key|credential|sensitive|(secret|_key|_wo|_pem)$|^secret_binary"
)
_ANY_AWS = f"arn:{UNKNOWN_PART}:{{}}:{UNKNOWN_PART}:{UNKNOWN_PART}"
_SECRET_ARN = _ANY_AWS.format("secretsmanager") + ":secret:{name}-" + UNKNOWN_SUFFIX
_GCP_SECRET = "projects/{project}/secrets/{secret_id}"
_GCP_REGIONAL = "projects/{project}/locations/{location}/secrets/{secret_id}"
# By type and attribute: the text, with the arguments that it is made of.
_FORMS = {
    ("aws_secretsmanager_secret", "id"): _SECRET_ARN,
    ("aws_secretsmanager_secret", "arn"): _SECRET_ARN,
    ("aws_secretsmanager_secret_version", "arn"): "{secret_id}",
    ("aws_secretsmanager_secret_version", "secret_arn"): "{secret_id}",
    ("aws_ssm_parameter", "id"): "{name}",
    ("aws_ssm_parameter", "arn"): _ANY_AWS.format("ssm") + ":parameter/{name}",
    ("google_secret_manager_secret", "id"): _GCP_SECRET,
    ("google_secret_manager_secret", "name"): _GCP_SECRET,
    ("google_secret_manager_regional_secret", "id"): _GCP_REGIONAL,
    ("google_secret_manager_regional_secret", "name"): _GCP_REGIONAL,
    ("azurerm_key_vault", "id"): UNKNOWN_PART + "/vaults/{name}",
    ("vault_mount", "id"): "{path}",
}


def is_secret(block: HclBlock, name: str) -> bool:
    is_plain = name == "insecure_value" or (
        block.labels and block.labels[0].startswith("kubernetes_config_map")
    )
    return not is_plain and (name in VALUES or bool(_SECRET.search(name)))


def attribute(block: HclBlock, written: Callable[[str], Term], name: str) -> Term:
    kind = block.labels[0]
    if (value := written(name)) is not None:
        is_address = name == "secret" and kind.startswith("google_secret_manager")
        return concealed(value) if is_secret(block, name) and not is_address else value
    if name == "id" and kind in ("kubernetes_namespace", "kubernetes_namespace_v1"):
        metadata = written("metadata")
        first = metadata[0] if isinstance(metadata, list) and metadata else None
        return first.member("name") if isinstance(first, Opaque) else OPAQUE
    if (form := _FORMS.get((kind, name))) is None:
        return OPAQUE

    def part(argument: re.Match[str]) -> str:
        text = written(argument[1])
        return text if isinstance(text, str) else UNKNOWN_PART

    text = re.sub(r"\{(\w+)\}", part, form).replace(":parameter//", ":parameter/")
    # A version may name its secret by name, and then that is no ARN.
    return OPAQUE if name.endswith("arn") and not text.startswith("arn:") else text
