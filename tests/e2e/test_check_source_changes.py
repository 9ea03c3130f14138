"""`check --base` on edits to Terraform's source, and to the manifests that read what it writes."""

import pytest

from tests.estate import deployment, external_secret, manifest, reading, secret_store
from tests.history import change, outcome

BROKEN, MAYBE, QUIET = ["broken"], ["may be broken"], []
FIELDS = 'jsonencode({ host = "h", password = random_password.db.result })'
PASSWORD = reading("/shop/db", "password")
ONCE = "lifecycle { ignore_changes = [value] }"


def block(head, *lines):
    return "\n".join([f"{head} {{", *lines, "}\n"])


def resource(address, *lines):
    return block('resource "{}" "{}"'.format(*address.split(".")), *lines)


def parameter(*lines, name='"/shop/db"', value=FIELDS, label="db"):
    return resource(f"aws_ssm_parameter.{label}", f"name = {name}", f"value = {value}", *lines)


def in_aws(service="ParameterStore", region="eu-west-1"):
    return secret_store({"aws": {"service": service, "region": region}})


def estate(source, reader=PASSWORD, store=None):
    return {"infra/main.tf": source, "apps/db.yaml": reader, "apps/store.yaml": store or in_aws()}


def edit(files, old, new):
    """Both commits of a change that replaces a text wherever it is."""
    after = {name: text.replace(old, new) for name, text in files.items() if old in text}
    assert after
    return files, after


def source(before, after, **more):
    return estate(before, **more), {"infra/main.tf": after}


def moved(old, new):
    return block("moved", f"from = {old}", f"to = {new}")


SOUND = estate(parameter())
EMPTY = resource("aws_secretsmanager_secret.db", 'name = "/shop/db"')
BY_HAND = estate(EMPTY, store=in_aws("SecretsManager"))
STAND_IN = parameter(ONCE, value='"CHANGEME"')
RELABELLED = STAND_IN.replace('"db"', '"pg"')
GCP = {"reader": reading("db"), "store": secret_store({"gcpsm": {"projectID": "shop"}})}
IN_GCP = resource("google_secret_manager_secret.db", 'secret_id = "db"')
GCP_VERSION = resource(
    "google_secret_manager_secret_version.db",
    "secret = google_secret_manager_secret.db.id",
    "secret_data = var.x",
)
VERSION = resource(
    "aws_secretsmanager_secret_version.db",
    "secret_id = aws_secretsmanager_secret.db.id",
    'secret_string = "TODO"',
)
WHOLE = {"reader": reading("/shop/db")}
DEFAULT = parameter(value="var.x") + 'variable "x" { default = "TODO" }'
LOSSES = {
    "spells out a default that is a stand-in": (*source(DEFAULT, parameter(value='"TODO"')), QUIET),
    "sets a plain value to none": (
        *source(parameter(value='"tls"'), parameter(value='"none"'), **WHOLE),
        QUIET,
    ),
    "may add a stand-in": (BY_HAND, {"infra/more.tf": VERSION.replace("{", "{\ncount = var.n")}, QUIET),
    "relabels a secret that is filled by hand": (*edit(BY_HAND, '"db" {', '"pg" {'), MAYBE),
    "relabels a stand-in": (*source(STAND_IN, RELABELLED), MAYBE),
    "moves it": (
        *source(STAND_IN, RELABELLED + moved("aws_ssm_parameter.db", "aws_ssm_parameter.pg")),
        QUIET,
    ),
    "imports it": (*source(STAND_IN, RELABELLED + block("import", "to = aws_ssm_parameter.pg")), QUIET),
    "gives it a count": (*source(STAND_IN, parameter(ONCE, "count = 1", value='"CHANGEME"')), QUIET),
    "stops ignoring a stand-in": (*source(STAND_IN, STAND_IN.replace(ONCE, "")), BROKEN),
    "starts ignoring a stand-in": (*source(STAND_IN.replace(ONCE, ""), STAND_IN), QUIET),
    "leaves a real value to others": (*source(parameter(), STAND_IN, **WHOLE), QUIET),
    "writes a stand-in over a real value": (*source(parameter(), parameter(value='"TODO"')), BROKEN),
    "gives a variable a stand-in as its default": (
        *edit(estate(parameter(value="var.x") + 'variable "x" {}', **WHOLE), "{}", '{ default = "TODO" }'),
        QUIET,
    ),
    "adds a stand-in to a secret that is filled by hand": (BY_HAND, {"infra/more.tf": VERSION}, BROKEN),
    "destroys the only version": (*source(IN_GCP + GCP_VERSION, IN_GCP, **GCP), BROKEN),
    "abandons it": (
        *source(IN_GCP + GCP_VERSION.replace("{", '{\ndeletion_policy = "ABANDON"'), IN_GCP, **GCP),
        QUIET,
    ),
    "relabels it": (*source(IN_GCP + GCP_VERSION, IN_GCP + GCP_VERSION.replace('"db"', '"b"'), **GCP), QUIET),
}

EACH = parameter('for_each = toset(["db", "queue"])', name="each.key").replace('["db"', '["/shop/db"')
IN_MODULE = {
    "infra/main.tf": block('module "db"', 'source = "../modules/db"', 'name = "/shop/db"'),
    "modules/db/main.tf": parameter(name="var.name") + 'variable "name" {}',
}
NAMED = estate(parameter(name="var.name") + 'variable "name" {}') | {"infra/prod.tfvars": 'name = "/shop/db"'}
PROVIDERS = block('provider "aws"', 'region = "eu-west-1"')
PROVIDERS += block('provider "aws"', 'alias = "us"', 'region = "us-east-1"')
EXTRACTED = {"apps/db.yaml": external_secret("dataFrom: [{extract: {key: /shop/db}}]")}
EXTRACTED |= {"apps/api.yaml": deployment("password")}
PATTERN = estate(parameter(name='"/${var.team}/db"'))
TWICE = estate("") | {
    f"envs/{env}/main.tf": parameter() + parameter(name='"/x"', label="x") for env in ("dev", "prod")
}
SENSITIVE = {
    "infra/main.tf": block('module "all"', 'source = "../modules/all"', 'secrets = { "/shop/db" = var.x }'),
    "modules/all/main.tf": parameter("for_each = nonsensitive(var.secrets)", name="each.key")
    + 'variable "secrets" { sensitive = true }',
}
EPHEMERAL = {
    "app/main.tf": block('ephemeral "aws_secretsmanager_secret_version" "db"', 'secret_id = "/shop/db"')
}
ENTRIES = {
    "renames a field of a pattern": (*edit(PATTERN, "password =", "pw ="), MAYBE),
    "reads a field that a pattern lacks": (PATTERN, {"apps/db.yaml": reading("/shop/db", "pw")}, MAYBE),
    "reads another that it has": (PATTERN, {"apps/db.yaml": reading("/shop/db", "host")}, QUIET),
    "removes one environment's entry": (
        TWICE,
        {"envs/prod/main.tf": parameter(name='"/x"', label="x")},
        MAYBE,
    ),
    "renames one environment's field": (
        TWICE,
        {"envs/prod/main.tf": parameter(value="jsonencode({ pw = 1 })")},
        MAYBE,
    ),
    "removes the entry of another estate": (
        {f"{name}/{file}": text for name in "ab" for file, text in SOUND.items()},
        {"a/infra/main.tf": None, "a/apps/db.yaml": None},
        QUIET,
    ),
    "retires an environment": (TWICE, {"envs/dev/main.tf": None}, QUIET),
    "moves it into a sensitive map": (SOUND, SENSITIVE, MAYBE),
    "removes it and adds such a map": (SOUND, SENSITIVE | edit(SENSITIVE, "/db", "/queue")[1], BROKEN),
    "removes what an ephemeral block reads": (
        *edit(EPHEMERAL | {"main.tf": EMPTY, "api.yaml": deployment()}, EMPTY, ""),
        BROKEN,
    ),
    "drops a member": (*edit(estate(EACH), '"/shop/db", ', ""), BROKEN),
    "hides the members": (*edit(estate(EACH), '["/shop/db", "queue"]', "var.names"), MAYBE),
    "hides a module's members": (
        SOUND | IN_MODULE,
        {"infra/main.tf": IN_MODULE["infra/main.tf"].replace('"/shop/db"', "each.key\nfor_each = var.names")},
        MAYBE,
    ),
    "hides the name and moves the root": (
        SOUND,
        {"infra/main.tf": None, "db/main.tf": parameter(name="var.name")},
        MAYBE,
    ),
    "moves the root": (SOUND, {"infra/main.tf": None, "envs/prod/main.tf": parameter()}, QUIET),
    "removes the file of variables": (NAMED, {"infra/prod.tfvars": None}, MAYBE),
    "moves the file of variables": (
        NAMED,
        {"infra/prod.tfvars": None, "infra/env/production.tfvars": NAMED["infra/prod.tfvars"]},
        QUIET,
    ),
    "adds an environment": (NAMED, {"infra/staging.tfvars": 'name = "/staging/db"'}, QUIET),
    "changes a variable": (NAMED, {"infra/prod.tfvars": 'name = "/shop/pg"'}, BROKEN),
    "makes it depend on an unknown switch": (
        *source(parameter(), parameter("count = var.on ? 1 : 0")),
        QUIET,
    ),
    "switches it off": (
        *edit(
            estate(parameter("count = var.on ? 1 : 0") + 'variable "on" { default = true }'), "true", "false"
        ),
        BROKEN,
    ),
    "repoints a field of a secret that is filled by hand": (
        BY_HAND,
        {"apps/db.yaml": reading("/shop/db", "pw")},
        MAYBE,
    ),
    "repoints its reader": (BY_HAND, {"apps/db.yaml": reading("/shop/bd", "password")}, BROKEN),
    "repoints a key that comes from it": (BY_HAND | EXTRACTED, {"apps/api.yaml": deployment("pw")}, MAYBE),
    "repoints a key to another that is there": (
        SOUND | EXTRACTED,
        {"apps/api.yaml": deployment("host")},
        QUIET,
    ),
    "points the SecretStore at another service": (
        SOUND,
        {"apps/store.yaml": in_aws("SecretsManager")},
        BROKEN,
    ),
    "does so for a secret that is filled by hand": (BY_HAND, {"apps/store.yaml": in_aws()}, BROKEN),
    "points the SecretStore at another region": (
        SOUND,
        {"apps/store.yaml": in_aws(region="us-east-1")},
        MAYBE,
    ),
    "does so where nothing writes the entry": (
        estate(""),
        {"apps/store.yaml": in_aws(region="us-east-1")},
        MAYBE,
    ),
    "changes the provider's region": (
        *source(PROVIDERS + parameter(), PROVIDERS.replace("eu-west-1", "eu-west-2") + parameter()),
        BROKEN,
    ),
    "changes the resource's provider": (
        *source(PROVIDERS + parameter(), PROVIDERS + parameter("provider = aws.us")),
        BROKEN,
    ),
    "changes the region at both ends": (
        *edit(estate(PROVIDERS + parameter()), "eu-west-1", "eu-west-2"),
        QUIET,
    ),
}

MODULE = block(
    'module "db"',
    'source = "terraform-aws-modules/secrets-manager/aws"',
    'name = "/shop/db"',
    f"secret_string = {FIELDS}",
)
FROM_REGISTRY = estate(MODULE, store=in_aws("SecretsManager"))
UNIT = 'terraform { source = "../../../../modules//db" }\ninputs = { name = "/${values.team}/db" }'
STACK = block('unit "db"', 'source = "../../units/db"', 'path = "db"', "values = { team = local.team }")
STACK_OF_SHOP = 'locals { team = "shop" }\n' + STACK
STACKED = estate("") | {
    "modules/db/main.tf": IN_MODULE["modules/db/main.tf"],
    "units/db/terragrunt.hcl": UNIT,
    "stacks/prod/terragrunt.stack.hcl": STACK_OF_SHOP,
}
NESTED = STACKED | {
    "units/db/terragrunt.hcl": UNIT.replace("../../../..", "${get_repo_root()}"),
    "stacks/prod/terragrunt.stack.hcl": STACK_OF_SHOP.replace("unit", "stack").replace("/db", "/data"),
    "stacks/data/terragrunt.stack.hcl": STACK.replace("local.", "values."),
}
UNSEEN = estate(
    block('module "db"', 'source = "acme/db/aws"', 'secrets = { "/shop/db" = {} }', 'size = "small"')
)
UNSEEN_UNIT = estate("") | {
    "db/terragrunt.hcl": 'terraform { source = "tfr:///acme/db/aws" }\ninputs = { name = "/shop/db" }'
}
ITEM = '[{{ name = "{}", {} = jsonencode({{ password = var.x }}) }}]'
POSSE = estate(
    block(
        'module "db"',
        'source = "cloudposse/ssm-parameter-store/aws"',
        "parameter_write = " + ITEM.format("/shop/db", "value"),
    )
)
GOOGLE = estate(
    block(
        'module "db"',
        'source = "GoogleCloudPlatform/secret-manager/google"',
        "secrets = " + ITEM.format("db", "secret_data"),
    ),
    reading("db", "password"),
    GCP["store"],
)
MODULES = {
    "renames a field in Cloud Posse's module": (*edit(POSSE, "password =", "pw ="), BROKEN),
    "switches that module off": (*edit(POSSE, "source =", "enabled = false\nsource ="), BROKEN),
    "renames a field in Google's module": (*edit(GOOGLE, "password =", "pw ="), BROKEN),
    "renames an input of a module that is not here": (*edit(UNSEEN, '"/shop/db"', '"/shop/pg"'), MAYBE),
    "does so in Terragrunt": (*edit(UNSEEN_UNIT, '"/shop/db"', '"/shop/pg"'), MAYBE),
    "changes its other inputs": (*edit(UNSEEN, "small", "large"), QUIET),
    "points a reader at what it may make": (
        SOUND,
        {
            "infra/more.tf": UNSEEN["infra/main.tf"].replace('/db" =', '/pg" ='),
            "apps/db.yaml": reading("/shop/pg"),
        },
        MAYBE,
    ),
    "replaces the fields by a random password": (
        *edit(FROM_REGISTRY, f"secret_string = {FIELDS}", "create_random_password = true"),
        BROKEN,
    ),
    "gives a registry module another region": (
        *edit(FROM_REGISTRY, "secret_string", 'region = "us-east-1"\nsecret_string'),
        MAYBE,
    ),
    "replicates it from another region": (
        *edit(
            FROM_REGISTRY,
            "secret_string",
            'region = "us-east-1"\nreplica = { eu-west-1 = {} }\nsecret_string',
        ),
        QUIET,
    ),
    "changes a stack's values": (*edit(STACKED, '"shop"', '"store"'), BROKEN),
    "changes a nested stack's values": (*edit(NESTED, '"shop"', '"store"'), BROKEN),
    "takes a unit out of its stack": (*edit(STACKED, STACK, ""), BROKEN),
    "takes a stack out of its stack": (NESTED, {"stacks/prod/terragrunt.stack.hcl": ""}, BROKEN),
    "moves a unit's template": (
        STACKED,
        edit(STACKED, "units/db", "catalog/db")[1]
        | {"units/db/terragrunt.hcl": None, "catalog/db/terragrunt.hcl": UNIT},
        QUIET,
    ),
}

METADATA = block("metadata", 'name = "db"', 'namespace = "billing"')
SECRET = resource("kubernetes_secret.db", METADATA, 'data = { VALUE = "x", OTHER = "y" }')


def workload(container="", pod="", kind="deployment"):
    spec = block("spec", block("template", block("spec", block("container", container), pod)))
    return resource(f"kubernetes_{kind}.api", METADATA, spec)


VARIABLE = block(
    "env", 'name = "X"', block("value_from", block("secret_key_ref", 'name = "db"', 'key = "VALUE"'))
)
ENV_FROM = workload(block("env_from", block("secret_ref", 'name = "db"')))
ITEMS = block("volume", 'name = "v"', block("secret", 'secret_name = "db"', block("items", 'key = "VALUE"')))
DEPLOYED = estate(parameter() + workload(VARIABLE))
CLASS = manifest(
    "SecretProviderClass", "billing/db", "secrets-store.csi.x-k8s.io/v1", spec={"provider": "aws"}
)
CSI = {"csi": {"volumeAttributes": {"secretProviderClass": "db"}}}
MOUNTED = SOUND | {"apps/csi.yaml": CLASS + manifest("Pod", "billing/api", "v1", spec={"volumes": [CSI]})}
SETTINGS = SOUND | {
    "infra/more.tf": SECRET.replace("secret", "config_map"),
    "apps/api.yaml": deployment().replace("secretKeyRef", "configMapKeyRef"),
}
MERGING = PASSWORD + "  target: {creationPolicy: Merge}\n"
REWRITTEN = external_secret(
    "dataFrom: [{extract: {key: /shop/db}, rewrite: [{regexp: {source: ^, target: db_}}]}]"
)
BY_DEFAULT = estate(parameter(name="var.name") + 'variable "name" { default = "/shop/db" }') | EXTRACTED


def remote_chart(**values):
    chart = {"repoURL": "https://example.com", "chart": "x", "helm": {"valuesObject": values}}
    spec = {"source": chart, "destination": {"namespace": "billing"}}
    return (
        SOUND
        | EXTRACTED
        | {"apps/api.yaml": manifest("Application", "argocd/x", "argoproj.io/v1alpha1", spec=spec)}
    )


BRIDGE = {
    "main.tf": block(
        'module "bridge"',
        'source = "gitops-bridge-dev/gitops-bridge/helm"',
        'cluster = { metadata = merge(module.addons.metadata, { repo_url = "x" }) }',
    ),
    "set.yaml": manifest(
        "ApplicationSet",
        "argocd/all",
        "argoproj.io/v1alpha1",
        spec={"generators": [{"clusters": {}}], "template": {"a": "{{ .metadata.annotations.repo_url }}"}},
    ),
}
IN_VALUES = remote_chart(env=[{"name": "X", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}}])
OBJECTS = {
    "removes a Secret that a remote chart lists": (
        remote_chart(loadEnvFromSecrets=["db"]),
        {"apps/db.yaml": None},
        BROKEN,
    ),
    "adds a key that is lacking to a remote chart's values": (remote_chart(), IN_VALUES, BROKEN),
    "repoints a key of a Secret that nothing makes": (
        {"api.yaml": deployment()},
        {"api.yaml": deployment("V")},
        MAYBE,
    ),
    "misspells an annotation of an open set": (*edit(BRIDGE, ".repo_url", ".rep_url"), MAYBE),
    "reads another annotation of it": (*edit(BRIDGE, ".repo_url", ".vpc"), QUIET),
    "drops a field that a remote chart may take": (
        *edit(remote_chart(existingSecret="db"), 'host = "h", ', ""),
        MAYBE,
    ),
    "drops one that it does not name": (
        *edit(remote_chart(existingSecret="db", passwordKey="password"), 'host = "h", ', ""),
        QUIET,
    ),
    "rewrites the keys of an entry whose name is a default": (
        BY_DEFAULT,
        {"apps/db.yaml": REWRITTEN},
        BROKEN,
    ),
    "stops creating a Secret": (SOUND | {"apps/api.yaml": deployment()}, {"apps/db.yaml": MERGING}, MAYBE),
    "removes the Secret that another merges into": (
        estate(parameter(), MERGING) | {"apps/api.yaml": deployment(), "infra/more.tf": SECRET},
        {"infra/more.tf": None},
        BROKEN,
    ),
    "renames a key that Terraform's workload uses": (
        *edit(DEPLOYED, "secretKey: VALUE", "secretKey: V"),
        BROKEN,
    ),
    "renames it there": (*edit(DEPLOYED, '"VALUE"', '"V"'), BROKEN),
    "renames it at both ends": (*edit(DEPLOYED, "VALUE", "V"), QUIET),
    "makes it optional and renames it": (*edit(DEPLOYED, '"VALUE"', '"V"\noptional = var.x'), QUIET),
    "renames a key that it mounts": (
        *edit({"main.tf": SECRET + workload(pod=ITEMS, kind="stateful_set_v1")}, "VALUE =", "V ="),
        BROKEN,
    ),
    "drops a key beside the workload": (*edit({"main.tf": SECRET + ENV_FROM}, ', OTHER = "y"', ""), MAYBE),
    "drops a key in another root": (
        *edit({"a/main.tf": SECRET, "b/main.tf": ENV_FROM}, ', OTHER = "y"', ""),
        BROKEN,
    ),
    "hides a Secret's members": (
        *edit(
            {"main.tf": SECRET, "api.yaml": deployment()},
            'metadata {\nname = "db"',
            "for_each = var.all\nmetadata {\nname = each.key",
        ),
        MAYBE,
    ),
    "misspells a SecretProviderClass": (*edit(MOUNTED, "Class: db", "Class: bd"), BROKEN),
    "misspells Terraform's ConfigMap": (
        *edit(SETTINGS, "name: db\n              key", "name: bd\n              key"),
        BROKEN,
    ),
}


def flux(name, *, fills_in):
    more = {"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "db"}]}} if fills_in else {}
    return manifest(
        "Kustomization", f"billing/{name}", "kustomize.toolkit.fluxcd.io/v1", spec={"path": name, **more}
    )


def using(text, name="api"):
    return manifest("ConfigMap", f"billing/{name}", "v1", data={"text": text})


FLUX = {
    "infra/main.tf": SECRET.replace("secret", "config_map"),
    "clusters/prod/a.yaml": flux("a", fills_in=True),
    "clusters/prod/b.yaml": flux("b", fills_in=False),
    "a/api.yaml": using("${VALUE} $${OTHER}"),
    "b/job.yaml": using("${HOME}", "job"),
}
APART = FLUX | {
    "infra/main.tf": "",
    "bootstrap/db.yaml": manifest("ConfigMap", "billing/db", "v1", data={"VALUE": "x"}),
}
VARIABLES = {
    "removes postBuild from a generated ConfigMap": (
        FLUX | {"a/api.yaml": using("${VALUE}", "api-fc7dhm2bb9")},
        {
            "a/api.yaml": using("${VALUE}", "api-9728257h4h"),
            "clusters/prod/a.yaml": flux("a", fills_in=False),
        },
        BROKEN,
    ),
    "removes a source that no root reaches": (APART, {"bootstrap/db.yaml": None}, MAYBE),
    "renames a variable in it": (*edit(APART, "VALUE:", "V:"), MAYBE),
    "removes postBuild": (FLUX, {"clusters/prod/a.yaml": flux("a", fills_in=False)}, BROKEN),
    "removes it with its uses": (
        FLUX,
        {"clusters/prod/a.yaml": flux("a", fills_in=False), "a/api.yaml": using("x ${OTHER}")},
        QUIET,
    ),
    "uses a variable where none is filled in": (FLUX, {"b/job.yaml": using("${VALUE}", "job")}, MAYBE),
    "uses a shell's variable there": (FLUX, {"b/job.yaml": using("${PATH}", "job")}, QUIET),
    "moves a use there": (
        FLUX,
        {"a/api.yaml": using("x", "other"), "b/api.yaml": FLUX["a/api.yaml"]},
        BROKEN,
    ),
}
CHANGES = LOSSES | ENTRIES | MODULES | OBJECTS | VARIABLES


@pytest.mark.parametrize(("before", "after", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_an_edit_does(outpub, before, after, expected):
    assert outcome(change(outpub, before, after)) == expected
