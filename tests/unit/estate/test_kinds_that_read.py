"""The kinds that read entries with no ExternalSecret, for `check` and for the prune."""

import json

import pytest
import yaml

from outpub.estate.facts import Unread
from outpub.model.links import EntryName
from tests.estate import deployment, manifest
from tests.unit.estate.cases import (
    ACCOUNT,
    OTHER_ACCOUNT,
    RENAMED,
    changing,
    checked,
    in_azure,
    in_gcp,
    in_manager,
    in_ssm,
    in_vault,
    is_spared,
    kube,
    pod,
    said_by,
)

SECRET_ARN = f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:shop/db-AbCdEf"
PARAMETER_ARN = f"arn:aws:ssm:eu-west-1:{ACCOUNT}:parameter/shop/db"
MOUNT = pod("volumes: [{name: v, csi: {volumeAttributes: {secretProviderClass: files}}}]")
ENTRIES = {
    in_ssm: EntryName("ssm", "/shop/db"),
    in_manager: EntryName("secretsmanager", "shop/db"),
    in_vault: EntryName("vault", "kv/shop/db", mount="kv"),
    in_gcp: EntryName("gcp", "db"),
    in_azure: EntryName("azure", "db"),
}


def csi(provider, objects, synced=None, **parameters):
    parameters["secrets" if provider == "gcp" else "objects"] = objects
    spec = {"provider": provider, "parameters": parameters}
    if synced:
        spec["secretObjects"] = [{"secretName": "db", "data": [{"objectName": synced, "key": "VALUE"}]}]
    return manifest("SecretProviderClass", "billing/files", "secrets-store.csi.x-k8s.io/v1", spec=spec)


def aws(name="shop/db", more="objectType: secretsmanager", **options):
    return csi("aws", f"- {{objectName: '{name}', {more}}}", **options)


def jmes(path):
    return aws(more=f"objectType: secretsmanager, jmesPath: [{{path: '{path}', objectAlias: pw}}]")


def azure(kind="secret", vault="Acme", **options):
    objects = f"array:\n  - |\n    objectName: db\n    objectType: {kind}\n"
    return csi("azure", objects, keyvaultName=vault, **options)


def gcp(more="", project="acme"):
    return csi("gcp", f"- {{resourceName: projects/{project}/secrets/db/versions/latest, path: f, {more}}}")


def static(transformation="{}", **more):
    spec = {"type": "kv-v2", "mount": "kv", "path": "shop/db", **more}
    spec["destination"] = {"name": "db", "create": True, "transformation": yaml.safe_load(transformation)}
    return manifest("VaultStaticSecret", "billing/db", "secrets.hashicorp.com/v1beta1", spec=spec)


def agent(template=None, path="kv/data/shop/db", inject="true"):
    given = {"agent-inject": inject, "agent-inject-secret-db": path, "agent-inject-template-db": template}
    annotations = {f"vault.hashicorp.com/{key}": text for key, text in given.items() if text}
    return manifest(
        "Deployment", "billing/api", "apps/v1", spec={"template": {"metadata": {"annotations": annotations}}}
    )


def using(action, path='"kv/data/shop/db"'):
    return agent("{{ with secret " + path + " }}" + action + "{{ end }}", path="kv/data/not/read")


def task(source=None, **container):
    container = container or {"secrets": [{"name": "PASSWORD", "valueFrom": source}]}
    return {
        "aws_ecs_task_definition.api": {"container_definitions": json.dumps([{"name": "api", **container}])}
    }


WHOLE = {
    "csi secret": (in_manager, aws()),
    "csi in capitals": (in_manager, csi("aws", "- {ObjectName: shop/db, OBJECTTYPE: secretsmanager}")),
    "csi of any version": (in_manager, aws().replace("secrets-store.csi.x-k8s.io/v1", "$API_VERSION")),
    "csi arn": (in_manager, aws(SECRET_ARN, "objectAlias: db")),
    "csi parameter": (in_ssm, aws("/shop/db", "objectType: ssmparameter")),
    "csi parameter arn": (in_ssm, aws(PARAMETER_ARN, "objectAlias: db")),
    "csi gcp": (in_gcp, gcp()),
    "csi gcp by number": (in_gcp, gcp(project="1234")),
    "csi azure": (in_azure, azure()),
    "csi azure certificate": (in_azure, azure("cert")),
    "csi vault": (in_vault, csi("vault", "- {objectName: f, secretPath: v1/kv/data/shop/db}")),
    "static": (in_vault, static()),
    "agent": (in_vault, agent()),
    "agent without data": (in_vault, agent(path="kv/shop/db")),
    "agent range": (in_vault, using("{{ range $k, $v := .Data.data }}{{ $v }}{{ end }}")),
    "agent fallback": (in_vault, using('{{ or .Data.data.absent "x" }}')),
    "ecs name": (in_ssm, task("/shop/db")),
    "ecs parameter": (in_ssm, task(PARAMETER_ARN)),
    "ecs unknown account": (in_ssm, task(PARAMETER_ARN.replace(ACCOUNT, "$(unknown)"))),
    "ecs secret": (in_manager, task(SECRET_ARN)),
    "ecs log": (in_ssm, task(logConfiguration={"secretOptions": [{"name": "t", "valueFrom": "/shop/db"}]})),
    "ecs registry": (in_manager, task(repositoryCredentials={"credentialsParameter": SECRET_ARN})),
    "generator": (
        in_vault,
        kube(
            "generators.external-secrets.io/v1alpha1",
            "VaultDynamicSecret",
            "a/g",
            "spec: {path: /kv/data/shop/db}",
        ),
    ),
}
FIELD = {
    "csi jmes": (in_manager, jmes("password")),
    "csi quoted jmes": (in_manager, jmes('"password"')),
    "csi gcp": (in_gcp, gcp("extractJSONKey: password")),
    "csi vault": (
        in_vault,
        csi("vault", "- {objectName: f, secretPath: kv/data/shop/db, secretKey: password}"),
    ),
    "static by workload": (in_vault, static() + deployment("password")),
    "static template": (
        in_vault,
        static("{excludes: ['.*'], templates: {url: {text: '{{ .Secrets.password }}'}}}"),
    ),
    "static get": (in_vault, static("""{templates: {url: {text: '{{ get .Secrets "password" }}'}}}""")),
    "agent": (in_vault, using("{{ .Data.data.password }}")),
    "agent index": (in_vault, using('{{ index .Data.data "password" }}')),
    "ecs": (in_manager, task(f"{SECRET_ARN}:password::")),
}


@pytest.mark.parametrize(("writer", "reader"), WHOLE.values(), ids=WHOLE)
def test_a_reader_of_an_entry_is_linked_guarded_and_spared(writer, reader):
    assert checked(writer(), reader).verdicts == ["ok"]
    assert changing(writer(), {}, reader).changes == ["broken ENTRY_REMOVED"]
    assert changing(writer(), writer(value=RENAMED), reader).changes == []
    assert is_spared(ENTRIES[writer], reader)
    assert not is_spared(EntryName(ENTRIES[writer].store, "other"), reader)


@pytest.mark.parametrize(("writer", "reader"), FIELD.values(), ids=FIELD)
def test_a_reader_of_a_field_breaks_when_that_goes(writer, reader):
    assert set(checked(writer(), reader).verdicts) == {"ok"}
    assert "broken NO_FIELD" in checked(writer(value=RENAMED), reader).verdicts
    assert changing(writer(), writer(value=RENAMED), reader).changes == ["broken FIELD_REMOVED"]
    assert is_spared(ENTRIES[writer], reader, field="password")


@pytest.mark.parametrize(
    ("writer", "reader", "verdicts"),
    [
        (in_manager, aws(region="us-east-1"), ["unwritten"]),
        (in_manager, aws(region="${region}"), ["ok"]),
        (in_manager, aws(region="us-east-1", failoverRegion="eu-west-1"), ["ok", "unwritten"]),
        (in_ssm, aws("/shop/db"), ["unwritten"]),
        (in_manager, aws("shop/${stage}"), ["unknown NAME_HOLDS_VARIABLE"]),
        (in_manager, jmes("tls.ca"), ["ok", "ok"]),
        (in_manager, jmes('"a.b"'), ["ok", "ok"]),
        (in_manager, jmes('"tls.ca"'), ["broken NO_FIELD", "ok"]),
        (in_manager, jmes("hosts[0]"), ["ok", "ok"]),
        (in_gcp, gcp(project="other"), ["unwritten"]),
        (in_azure, azure(vault="other"), ["unwritten"]),
        (in_azure, azure("key"), ["unwritten"]),
        (in_vault, static(mount="other"), ["unwritten"]),
        (in_vault, static(version=2) + deployment("absent"), ["ok", "unknown FIELDS_UNKNOWN"]),
        (in_vault, static() + deployment("_raw"), ["ok"]),
        (in_vault, static("{excludeRaw: true}") + deployment("_raw"), ["broken NO_FIELD", "ok"]),
        (in_vault, static("{excludes: [pass]}") + deployment("password"), ["broken NO_KEY", "ok"]),
        (in_vault, static("{includes: [host]}") + deployment("password"), ["broken NO_KEY", "ok"]),
        (in_vault, static("{includes: [pass]}") + deployment("password"), ["ok", "ok"]),
        (in_vault, static("{templates: {url: {text: x}}}") + deployment("url"), ["ok"]),
        (in_vault, static("{transformationRefs: [{name: t}]}") + deployment("url"), ["ok"]),
        (
            in_vault,
            using("{{ .Data.data.x }}", '(printf "kv/data/%s/db" $a)'),
            ["unknown NAME_HOLDS_VARIABLE"],
        ),
        (
            in_vault,
            agent('{{ with secret "kv/shop/db" }}{{ .Data.data.x }}{{ end }}', inject=None),
            ["unknown NO_FIELD"],
        ),
        (in_vault, agent('{{ with secret "pki/issue/a" "common_name=a" }}{{ end }}', path=None), []),
        (in_manager, task(SECRET_ARN.replace(ACCOUNT, OTHER_ACCOUNT)), ["unwritten"]),
        (in_manager, task(f"{SECRET_ARN}:absent:AWSPREVIOUS:"), ["unknown FIELDS_UNKNOWN"]),
        (in_manager, task("$(unknown):password::"), []),
        (in_manager, {"aws_ecs_task_definition.api": {"container_definitions": None}}, []),
    ],
)
def test_what_a_reader_says_beside_the_name_counts(writer, reader, verdicts):
    assert checked(writer(), reader).verdicts == verdicts


def test_a_mounted_entry_leads_to_the_workload_and_to_its_line():
    objects = "- objectName: other\n  objectType: secretsmanager\n- objectType: secretsmanager\n  objectName: shop/db\n"
    text = """apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata: {name: files, namespace: billing}
spec:
  provider: aws
  parameters:
    objects: |
""" + "".join(f"      {line}\n" for line in objects.splitlines())
    [link] = [each for each in checked(in_manager(), text + MOUNT).links if each.verdict == "ok"]
    assert (link.workloads, link.location, link.key) == (
        ("Deployment billing/api",),
        "all.yaml:11",
        "shop_db",
    )


def test_removing_a_class_that_is_mounted_is_broken():
    assert changing(aws(), "", MOUNT, in_manager()).changes == ["broken OBJECT_REMOVED"]


@pytest.mark.parametrize(
    ("provider", "key", "problems"),
    [
        (aws(synced="shop_db"), "VALUE", []),
        (aws(synced="shop/db", pathTranslation="False"), "VALUE", []),
        (azure(synced="db.crt"), "VALUE", []),
        (aws(synced="shop_db"), "OTHER", ["broken NO_KEY"]),
        (aws(synced="shop/db"), "VALUE", ["broken FLAW"]),
        (csi("conjur", "", synced="any"), "VALUE", []),
    ],
)
def test_a_class_fills_a_secret_from_its_files(provider, key, problems):
    assert [each for each in checked(provider + deployment(key)).verdicts if " " in each] == problems


@pytest.mark.parametrize(
    "reader",
    [
        csi("aws", "${objects}"),
        csi(
            "aws",
            json.dumps(
                [{"objectName": name, "objectType": "secretsmanager"} for name in ("shop/db", "shop_db")]
            ),
        ),
        csi("", "- objectName: shop/db"),
        csi("unheard-of", "- objectName: shop/db"),
        kube("acme.io/v1", "SecretsManagerSecret", "a/b", "spec: {secretId: shop/db}"),
    ],
)
def test_a_prune_spares_what_may_be_read(reader):
    assert is_spared(ENTRIES[in_manager], reader)


@pytest.mark.parametrize(
    ("reader", "hides_readers"),
    [(csi("aws", "- {a"), True), (csi("aws", "a: b"), True), (csi("new", ""), False)],
)
def test_a_class_that_is_not_understood_is_reported(reader, hides_readers):
    assert [each.hides_readers for each in said_by(reader) if isinstance(each, Unread)] == [hides_readers]


@pytest.mark.parametrize(
    ("spec", "key", "is_broken"),
    [
        ("", "password", False),
        ("", "other", True),
        ("keys: [host, absent]", "host", False),
        ("keys: [host]", "password", True),
        ("templates: {url: '{% .Secrets.host %}'}", "url", False),
        ("templates: {url: '{% .Secrets.host %}'}", "host", True),
    ],
)
def test_a_vault_secret_copies_the_listed_fields_or_fills_its_templates(spec, key, is_broken):
    reader = kube(
        "ricoberger.de/v1alpha1", "VaultSecret", "billing/db", f"spec: {{path: kv/shop/db, {spec}}}"
    )
    verdicts = {each.split()[0] for each in checked(in_vault(), reader, deployment(key)).verdicts}
    assert verdicts == ({"ok", "broken"} if is_broken else {"ok"})
    assert is_spared(EntryName("vault", "kv/shop/db"), reader)
