"""The keys of outpub.yaml. The JSON Schema for editors is generated from these types."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _short_for(key: str) -> Any:
    return lambda value: {key: value} if isinstance(value, str) else value


_SCALAR = {"type": ["string", "number", "boolean"]}
_REFERENCE = {
    "type": "object",
    "properties": {
        "from": {"type": "string", "description": 'SOURCE.OUTPUT, then any of .member, [0] and ["odd.key"].'},
        "join": {"type": "string", "description": "Join a list's items with this text."},
        "as": {"type": "string", "description": "The name of the derived entry."},
        "default": {"description": "The value to use if the output is absent or null."},
        "optional": {"type": "boolean", "description": "Leave the key out if the output is absent or null."},
        "value": {"description": "A literal, in place of a reference."},
        "text": {"type": "string", "description": "Text with {SOURCE.OUTPUT} in it. {{ is a brace."},
        "entry": {"type": "string", "description": "In a Secret: an entry by its exact name."},
        "field": {"type": "string", "description": "One field of that entry."},
        "when": {"type": ["string", "array"], "description": "Only in these environments."},
    },
    "additionalProperties": False,
}
Text: TypeAlias = Annotated[str, WithJsonSchema(_SCALAR)]
Texts: TypeAlias = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=Text | list[Text])]
Bindings: TypeAlias = dict[str, Annotated[Any, WithJsonSchema({"anyOf": [_SCALAR, _REFERENCE]})]]


class ConfigBlock(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: Any, info: ValidationInfo) -> Any:
        """Prepares a block for validation.

        An empty key is an absent one. An unknown one leaves its alternatives for the error message.
        """
        if not isinstance(data, dict):
            return {} if data is None else data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if info.context is not None:
            info.context.update({key: known for key in data if key not in known})
        return {key: value for key, value in data.items() if value is not None or key not in known}


def _about(description: str, default: Any = None, **options: Any) -> Any:
    return Field(default, description=description, **options)


class Conditional(ConfigBlock):
    when: Texts = _about("Only in these environments.", [])


class SourceBlock(Conditional):
    location: str | None = _about(
        "A state's path or URL, a Terraform folder, or the URL of a published scope.", alias="from"
    )
    terragrunt: str | None = _about("A Terragrunt tree: one source a unit, named in place of the key's *.")
    external: bool = _about("Published by the Terraform module, and only referred to here.", False)
    include: Texts = _about("Globs: only these outputs.", [])
    exclude: Texts = _about("Globs: not these outputs.", [])
    sensitive: Texts = _about("Globs: treat these outputs as sensitive too.", [])
    base64: Texts = _about("Globs: store these encoded; ESO decodes them.", [], alias="base64")
    rename: dict[str, Text] = _about("New names for outputs.", {})
    stores: Texts | None = _about("Publish to these stores; by default, to all.")


class IdentityBlock(ConfigBlock):
    auth: str | None = _about(
        "irsa, pod-identity, kubernetes, gke or aks; by default, the store's usual one."
    )
    service_account: str | None = _about("[NAMESPACE/]NAME of the service account that ESO logs in as.")
    role: str | None = _about("Vault's role, or an IAM role to assume.")
    mount: str | None = _about("Vault's Kubernetes auth mount.")
    server: str | None = _about("Vault's address as the cluster sees it.")
    audiences: Texts = _about("Audiences of the service account's token.", [])
    cluster_project: str | None = _about("The GKE cluster's project, if the secrets are in another.")


class SecretStoreRef(ConfigBlock):
    name: Text = _about("The name of the SecretStore or ClusterSecretStore.", ...)
    kind: Literal["ClusterSecretStore", "SecretStore"] | None = _about("By default, ClusterSecretStore.")


class SecretStoreBlock(SecretStoreRef):
    create: IdentityBlock | None = _about("Generate its manifest, with this workload identity.")


SecretStoreName: TypeAlias = Annotated[
    SecretStoreRef, BeforeValidator(_short_for("name"), json_schema_input_type=str | SecretStoreRef)
]


class StoreBlock(Conditional):
    url: str = _about("ssm://, secretsmanager://, vault://, gcp://, azure:// or file://.", ...)
    secret_store: (
        Annotated[
            SecretStoreBlock,
            BeforeValidator(_short_for("name"), json_schema_input_type=str | SecretStoreBlock),
        ]
        | None
    ) = _about("How ESO reaches the store; by default, the ClusterSecretStore outpub.")
    kind: Literal["ClusterSecretStore", "SecretStore"] | None = _about("The kind of secretStore.")


class EntryBlock(Conditional):
    store: Text | None = _about("The store to write to; by default, the first.")
    fields: Bindings | None = _about("The fields of one JSON object, each a reference or a literal.")
    each: str | None = _about("A map: one entry for each of its keys, named in place of {key}.")
    reference: str | None = _about("The output to write. An object gives the entry's fields.", alias="from")
    join: Text | None = _about("With from: join a list's items with this text.")
    default: Any = _about("With from or each: the value to use if the output is absent or null.")
    optional: bool = _about("With from or each: write nothing if the output is absent or null.", False)
    text: Text | None = _about("Text with {SOURCE.OUTPUT} in it. {{ is a brace.")


class EsoBlock(ConfigBlock):
    version: Text = _about("The cluster's External Secrets Operator, as MAJOR.MINOR.", "2.9")
    refresh_interval: str = _about("How often ESO reads the store, such as 1h or 15m.", "1h")


class Fetching(Conditional):
    store: Text | None = _about("The store to read from; by default, the first that has the outputs.")
    secret_store: SecretStoreName | None = _about("Another SecretStore than the store's own.")


class Expression(ConfigBlock):
    key: Text
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: Texts = []


class Selector(ConfigBlock):
    match_labels: dict[str, Text] = {}
    match_expressions: list[Expression] = []


class SecretBlock(Fetching):
    data: Bindings = _about("The Secret's keys.", {})
    all: Text | None = _about("A source whose every output becomes a key.")
    template: dict[str, Text] = _about("More keys, as ESO templates over data.", {})
    template_only: bool = _about("Keep only the template's keys.", False)
    type: str | None = _about("The Secret's type.")
    labels: Bindings = _about("The Secret's labels.", {})
    annotations: Bindings = _about("The Secret's annotations.", {})
    creation_policy: Literal["Owner", "Orphan", "Merge", "CreateOrMerge", "None"] = "Owner"
    deletion_policy: Literal["Retain", "Merge", "Delete"] = "Retain"
    namespace_selector: Selector | None = _about("Make a ClusterExternalSecret for these namespaces.")


class ArgocdSecretBlock(Fetching):
    mode: Literal["merge", "reference"] = _about(
        "Merge into argocd-secret, or point it at a Secret.", "merge"
    )
    name: Text = _about("The ExternalSecret's name and, in mode reference, the Secret's.", "argocd-outpub")
    data: Bindings = _about("Keys for argocd-secret.", ...)
    annotations: dict[str, Text] = _about("The Secret's annotations, over those that outpub sets.", {})
    deletion_policy: Literal["Merge", "Retain"] | None = _about("ESO's, in mode merge; by default, Merge.")


class ClusterBlock(Fetching):
    mode: Literal["create", "merge"] = _about("Create the cluster Secret, or add to an existing one.", ...)
    secret_name: Text | None = _about("The Secret's name; by default, the cluster's.")
    server: Any = _about("The API server's URL, or a reference.")
    config: Any = _about("Argo CD's connection settings. Any member may be a reference, sensitive or not.")
    namespaces: Any = _about("The only namespaces that Argo CD may use there, or a reference.")
    cluster_resources: Any = _about("With namespaces: whether it may also manage cluster-wide objects.")
    project: Any = _about("The only AppProject that may use the cluster, or a reference.")
    shard: Any = _about("The application controller's shard, or a reference.")
    labels: Bindings = _about("Labels, for ApplicationSets' selectors.", {})
    annotations: Bindings = _about("Annotations, for ApplicationSets' templates.", {})


class RepositoryBlock(Fetching):
    kind: Literal["repository", "repo-creds"] = _about("One repository, or all under a URL.", "repository")
    data: Bindings = _about("url, username, password, sshPrivateKey and Argo CD's other keys.", ...)


class ArgocdBlock(ConfigBlock):
    out: str | None = _about("The hub's own out folder.")
    namespace: Text = _about("Argo CD's namespace.", "argocd")
    store: Text | None = _about("The store that the hub reads from.")
    secret_store: SecretStoreName | None = _about("The hub's own SecretStore.")
    secret: ArgocdSecretBlock | None = _about("Keys for argocd-secret.")
    clusters: dict[str, ClusterBlock] = _about("Cluster Secrets, by the cluster's name.", {})
    repositories: dict[str, RepositoryBlock] = _about("Repository Secrets, by name.", {})


class FluxBlock(Fetching):
    kind: Literal["Secret", "ConfigMap"] = _about("A Secret through ESO, or a committed ConfigMap.", "Secret")
    data: Bindings = _about("Variables for postBuild.substituteFrom.", {})
    all: Text | None = _about("A source whose every output becomes a variable.")


class ConfigMapBlock(Conditional):
    data: Bindings = _about("The ConfigMap's keys. Only plain values may go here.", {})
    all: Text | None = _about("A source whose every output becomes a key.")
    labels: Bindings = _about("The ConfigMap's labels.", {})
    annotations: Bindings = _about("The ConfigMap's annotations.", {})


class FileBlock(Conditional):
    mode: Literal["generate", "patch"] = _about("Write the whole file, or only these paths.", "generate")
    document: int | None = _about("In mode patch, which document of the file, from 0.", ge=0)
    values: Bindings = _about('Paths such as a.b[0]["c.d"], and what to put there.', ...)


class ReaderBlock(Conditional):
    path: str | None = _about("A file of manifests, or a folder of files, charts and overlays.")
    helm: str | None = _about("A chart's folder, rendered by helm template.")
    values: Texts = _about("The chart's values files.", [])
    namespace: Text | None = _about("The namespace that the chart is installed in.")
    release: Text | None = _about("The chart's release name; by default, its folder's name.")
    kustomize: str | None = _about("An overlay's folder, rendered by kustomize build.")


Reader: TypeAlias = Annotated[
    ReaderBlock, BeforeValidator(_short_for("path"), json_schema_input_type=str | ReaderBlock)
]


class TerraformBlock(Conditional):
    path: str = _about("A root's folder, or a glob of such folders. ${name} is then each one's name.", ...)
    var_files: Texts = Field([], alias="var_files", description="Files of variables. A later one wins.")
    vars: dict[str, Text] = _about("Variables, as with -var.", {})
    workspace: Text | None = _about("The value of terraform.workspace.")


class ConfigFile(ConfigBlock):
    model_config = ConfigDict(title="outpub.yaml")

    version: Annotated[Literal["1"], WithJsonSchema({"const": 1})] = _about("The config's format.", ...)
    id: str | None = _about(
        "Tells this config's entries from those of others. Default: its repository and path."
    )
    environments: dict[str, dict[str, Text] | None] = _about("Each environment's ${variables}.", {})
    sources: dict[
        str,
        Annotated[SourceBlock, BeforeValidator(_short_for("from"), json_schema_input_type=str | SourceBlock)],
    ] = _about("Where outputs come from, by name. A config for check alone needs none.", {})
    publish: Literal["all", "referenced"] = _about(
        "Every output, or only entries and what ESO fetches.", "all"
    )
    stores: dict[
        str,
        Annotated[StoreBlock, BeforeValidator(_short_for("url"), json_schema_input_type=str | StoreBlock)],
    ] = _about("Where outputs go, by name.", {})
    entries: dict[
        str,
        Annotated[EntryBlock, BeforeValidator(_short_for("from"), json_schema_input_type=str | EntryBlock)],
    ] = _about("Entries under names of your own, by the store's name for each.", {})
    out: str | None = _about("The folder for manifests.")
    eso: EsoBlock = Field(default_factory=EsoBlock, description="The External Secrets Operator.")
    secrets: dict[str, SecretBlock] = _about("ExternalSecrets, by NAMESPACE/NAME.", {})
    config_maps: dict[str, ConfigMapBlock] = _about("Committed ConfigMaps, by NAMESPACE/NAME.", {})
    argocd: ArgocdBlock = Field(default_factory=ArgocdBlock, description="Argo CD's own Secrets.")
    flux: dict[str, FluxBlock] = _about("Flux's variables, by NAMESPACE/NAME.", {})
    files: dict[str, FileBlock] = _about("Values files, by path.", {})
    readers: Annotated[list[Reader], BeforeValidator(_listed, json_schema_input_type=str | list[Reader])] = (
        _about(
            "Hand-written manifests that read entries. `check` follows them, and a prune spares what they read.",
            [],
        )
    )
    terraform: list[TerraformBlock] = _about("Roots whose source `check` reads, and their variables.", [])
    expect: Texts = _about(
        "Globs: names that Terraform must write. A reader of one with no writer is broken.", []
    )
    ignore: Texts = _about("Globs: entry names, or NAME#FIELD, whose breaks are accepted.", [])
    elsewhere: Texts = _about("Globs: entries, or NAMESPACE/SECRET, that something else makes.", [])
