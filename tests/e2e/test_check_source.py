"""`check` on Terraform's source, with no state."""

import json

import pytest

from tests.estate import deployment, external_secret, parameter, plan_of, reading, secret_store, state_of
from tests.history import change, commit, outcome, write
from tests.lab.product import CANARY, state

READER = {"gitops/db.yaml": reading("/shop/db", "password")}
FIELDS = 'jsonencode({ host = aws_db_instance.db.address, password = "x" })'


def writer(name='"/shop/db"', value=FIELDS, label="db", more=""):
    return f'resource "aws_ssm_parameter" "{label}" {{\n  name  = {name}\n  value = {value}\n  {more}\n}}\n'


def report_of(outpub, texts, *flags):
    write(outpub, texts)
    return outpub("check", "--format", "json", *flags, code=None).json


def links(outpub, texts, *flags):
    """Those of entries."""
    return [link for link in report_of(outpub, texts, *flags)["links"] if link["entry"]]


def verdict(outpub, source, reader=READER):
    [link] = links(outpub, reader | (source if isinstance(source, dict) else {"infra/main.tf": source}))
    return link["verdict"]


def test_a_writer_has_its_root_file_and_line(outpub):
    [link] = links(outpub, READER | {"infra/main.tf": "\n" + writer()})
    assert (link["verdict"], link["source"], link["writer_location"]) == ("ok", "infra", "infra/main.tf:2")


LACKING = "jsonencode({ host = var.host })"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (writer(value=LACKING), "broken"),
        (writer(value=LACKING).replace("value", "value_wo_version = 1\n  value_wo"), "broken"),
        (writer(value='"postgres://${var.host}"'), "broken"),
        (writer(value='<<EOT\n{"port": ${var.port}}\nEOT'), "broken"),
        (writer(value=f"sensitive({LACKING})"), "broken"),
        (writer(value="var.anything"), "unknown"),
        (writer(value="jsonencode(merge(var.more, { host = 1 }))"), "unknown"),
        (writer(value=LACKING, more="lifecycle { ignore_changes = [value] }"), "unknown"),
        (writer(value=LACKING, more="count = var.wanted ? 1 : 0"), "unknown"),
        (writer(more="count = var.wanted ? 1 : 0"), "ok"),
        (writer("each.key", more='for_each = var.wanted ? toset(["/shop/db"]) : []'), "ok"),
        (writer(more="count = 0"), "unwritten"),
        (writer("var.name", LACKING) + 'variable "name" { default = "/shop/db" }', "unknown"),
        (writer(value=LACKING) + 'variable "host" { default = "db" }', "broken"),
    ],
)
def test_only_what_is_certain_is_broken(outpub, source, expected):
    assert verdict(outpub, source) == expected


@pytest.mark.parametrize(
    "spec",
    [
        "dataFrom: [{extract: {key: /shop/db}}]",
        "data: [{secretKey: A, remoteRef: {key: /shop/db, decodingStrategy: Base64}}]",
    ],
)
def test_an_unknown_value_may_be_json_or_base64(outpub, spec):
    assert verdict(outpub, writer(value="var.anything"), {"db.yaml": external_secret(spec)}) == "ok"


def test_a_name_with_an_unknown_part_is_a_pattern(outpub):
    [link] = links(outpub, READER | {"main.tf": writer('"/${var.team}/db"')})
    assert (link["verdict"], "Terraform writes /*/db" in link["problem"]) == ("unknown", True)


SECRET = 'resource "aws_secretsmanager_secret" "a" { name = "shop" }\n'
VERSION = 'resource "aws_secretsmanager_secret_version" "a" {\n'
VERSION += " secret_id = aws_secretsmanager_secret.a.id\n secret_string = V\n}"
GCP = 'resource "google_secret_manager_secret" "a" { secret_id = "shop" }\n'
GCP += 'resource "google_secret_manager_secret_version" "a" {\n'
GCP += " secret = google_secret_manager_secret.a.id\n secret_data = V\n}"
AZURE = 'resource "azurerm_key_vault_secret" "a" {\n name = "shop"\n key_vault_id = var.vault\n value = V\n}'
VAULT = 'resource "vault_kv_secret_v2" "a" {\n mount = "kv"\n name = "shop"\n data_json = V\n}'
MODULE = 'module "a" {{\n source = "terraform-aws-modules/{}/aws"\n name = "shop"\n {} = V\n}}'


@pytest.mark.parametrize(
    ("source", "provider"),
    [
        (SECRET + VERSION, {"aws": {"service": "SecretsManager", "region": "eu-west-1"}}),
        (GCP, {"gcpsm": {"projectID": "shop"}}),
        (AZURE, {"azurekv": {"vaultUrl": "https://shop.vault.azure.net"}}),
        (VAULT, {"vault": {"path": "kv"}}),
        (MODULE.format("ssm-parameter", "value"), {"aws": {"service": "ParameterStore"}}),
        (MODULE.format("secrets-manager", "secret_string"), {"aws": {"service": "SecretsManager"}}),
    ],
)
def test_each_store_has_its_fields(outpub, source, provider):
    readers = secret_store(provider) + reading("shop", "host") + reading("shop", "port", "billing/other")
    found = links(outpub, {"main.tf": source.replace(" V\n", f" {LACKING}\n"), "all.yaml": readers})
    assert {link["field"]: link["verdict"] for link in found} == {"host": "ok", "port": "broken"}


def test_a_data_block_is_a_reader(outpub):
    before = {"db/main.tf": writer(), "app/main.tf": 'data "aws_ssm_parameter" "db" { name = "/shop/db" }'}
    [link] = change(outpub, before, {"db/main.tf": writer('"/shop/database"')})["links"]
    assert (link["verdict"], link["location"]) == ("broken", "app/main.tf:1")


def test_a_task_definition_reads_a_secret_by_its_arn(outpub):
    task = """
resource "aws_ecs_task_definition" "api" {
  container_definitions = jsonencode([{
    name    = "api"
    image   = var.image
    secrets = [for key in ["host", "port"] : { name = key, valueFrom = "${aws_secretsmanager_secret.a.arn}:${key}::" }]
  }])
}
"""
    found = links(outpub, {"main.tf": SECRET + VERSION.replace(" V\n", f" {LACKING}\n") + task})
    assert {link["field"]: link["verdict"] for link in found} == {"host": "ok", "port": "broken"}


def test_a_secret_that_terraform_makes_has_its_keys(outpub):
    source = 'resource "kubernetes_namespace" "a" {\n metadata { name = "billing" }\n}\n'
    source += 'resource "kubernetes_secret" "db" {\n'
    source += ' metadata {\n name = "db"\n namespace = kubernetes_namespace.a.id\n }\n'
    write(outpub, {"main.tf": source + " data = { VALUE = var.x }\n}", "api.yaml": deployment("VALEU")})
    assert "Did you mean VALUE?" in outpub("check", code=3).stdout


NAMED = writer('"/${var.team}/db"') + 'variable "team" {}\n'
UNIT = 'include { path = find_in_parent_folders("root.hcl") }\nterraform { source = "../../modules//db" }\n'
INSTALLED = {"Key": "db", "Source": "registry.terraform.io/acme/db/aws", "Dir": ".terraform/modules/db"}
AS_JSON = {
    "resource": {"aws_ssm_parameter": {"db": {"name": "/${local.team}/db", "value": f"${{{FIELDS}}}"}}}
}


@pytest.mark.parametrize(
    "texts",
    [
        {"main.tf": NAMED, "terraform.tfvars": 'team = "no"', "a.auto.tfvars.json": '{"team": "shop"}'},
        {"main.tf": writer('"/no"'), "main.tofu": writer()},
        {"main.tf": writer('"/no"'), "override.tf": writer()},
        {"main.tf.json": json.dumps(AS_JSON | {"locals": {"team": "shop"}})},
        {"main.tf": 'module "db" {\n source = "./db"\n team = "shop"\n}', "db/main.tf": NAMED},
        {
            "main.tf": 'module "db" {\n source = "acme/db/aws"\n team = "shop"\n}',
            ".terraform/modules/modules.json": json.dumps({"Modules": [INSTALLED]}),
            ".terraform/modules/db/main.tf": NAMED,
        },
        {
            "modules/db/main.tf": NAMED,
            "shop/db/terragrunt.hcl": UNIT,
            "root.hcl": 'inputs = read_terragrunt_config(find_in_parent_folders("team.hcl")).locals',
            "shop/team.hcl": "locals { team = basename(get_terragrunt_dir()) }",
        },
    ],
    ids=["tfvars", "tofu", "override", "json", "local module", "installed module", "terragrunt"],
)
def test_each_way_of_writing_source_is_read(outpub, texts):
    assert verdict(outpub, texts) == "ok"


def names_by_env(outpub, texts):
    report = report_of(outpub, texts | {"gitops/db.yaml": reading("/other")})
    return {each["env"]: each["entry"] for each in report["entries_without_reader"]}


@pytest.mark.parametrize(
    "place",
    [
        "db/ENV.tfvars",
        "db/env/ENV/terraform.tfvars",
        "variables/ENV/db.tfvars",
        "variables/ENV/common.tfvars",
    ],
)
def test_a_root_is_read_for_each_environment_that_has_variables(outpub, place):
    files = {place.replace("ENV", env): f'team = "{env}"' for env in ("prod", "staging")}
    assert names_by_env(outpub, files | {"db/main.tf": NAMED}) == {
        "prod": "/prod/db",
        "staging": "/staging/db",
    }


def test_a_folder_names_the_environment_and_a_module_is_no_root(outpub):
    texts = {"envs/prod/main.tf": writer('"/${terraform.workspace}/db"'), "load-test/main.tf": writer()}
    assert names_by_env(outpub, texts | {"modules/a/main.tf": writer('"/a"')}) == {
        "prod": "/prod/db",
        None: "/shop/db",
    }


CONFIG = """version: 1
environments: {blue: {}, green: {}}
terraform:
  - path: infra/*
    var_files: ["values/${name}-${env}.txt"]
    vars: {region: eu}
    workspace: ws-${env}
"""


def test_the_config_gives_variables(outpub):
    source = (
        writer('"/${var.team}/${var.region}/${terraform.workspace}"')
        + 'variable "team" {}\nvariable "region" {}'
    )
    texts = {"outpub.yaml": CONFIG, "infra/db/main.tf": source} | {
        f"values/db-{env}.txt": 'team = "a"' for env in ("blue", "green")
    }
    assert names_by_env(outpub, texts) == {"blue": "/a/eu/ws-blue", "green": "/a/eu/ws-green"}
    outpub.write("outpub.yaml", CONFIG.replace("infra/*", "infro/*"))
    assert "infro/*: no folder here has Terraform files" in outpub("check", code=1).text


OTHER = writer('"/other"', label="other")
FORGET = "removed {\n from = aws_ssm_parameter.db\n lifecycle { destroy = false }\n}\n"
CALL = 'module "db" { source = "../db" }\n'


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"infra/db.tf": None}, ["broken"]),
        ({"infra/db.tf": writer(value=LACKING)}, ["broken"]),
        ({"infra/db.tf": None, "infra/moved.tf": writer(label="renamed")}, []),
        ({"infra/db.tf": FORGET}, []),
        ({"infra/db.tf": FORGET.replace("false", "true")}, ["broken"]),
        ({"infra/db.tf": writer("var.name")}, ["may be broken"]),
        (
            {
                "infra/db.tf": writer("var.name", label="b")
                + "moved {\n from = aws_ssm_parameter.db\n to = aws_ssm_parameter.b\n}"
            },
            ["may be broken"],
        ),
        ({"infra/db.tf": 'module "db" { source = "acme/db/aws" }'}, ["may be broken"]),
        ({"infra/db.tf": CALL, "db/main.tf": writer()}, []),
        ({"infra/db.tf": writer(value="[")}, ["error"]),
        ({"infra/db.tf": CALL, "db/main.tf": writer(value="[")}, ["error"]),
    ],
)
def test_what_a_change_to_source_breaks(outpub, after, expected):
    assert (
        outcome(change(outpub, READER | {"infra/db.tf": writer(), "infra/other.tf": OTHER}, after))
        == expected
    )


def test_a_module_whose_last_call_goes_writes_nothing(outpub):
    before = READER | {"infra/main.tf": CALL + OTHER, "db/main.tf": writer()}
    assert outcome(change(outpub, before, {"infra/main.tf": OTHER})) == ["broken"]


def test_a_module_that_git_ignores_is_read_at_the_base_too(outpub):
    installed = {
        ".gitignore": ".terraform\n",
        ".terraform/modules/modules.json": json.dumps({"Modules": [INSTALLED]}),
        ".terraform/modules/db/main.tf": NAMED,
    }
    call = 'module "db" {\n source = "acme/db/aws"\n team = "shop"\n}'
    before = READER | installed | {"main.tf": call}
    assert outcome(change(outpub, before, {"main.tf": call.replace("shop", "store")})) == ["broken"]


def test_an_old_syntax_error_hides_no_removal(outpub):
    before = READER | {"infra/db.tf": writer(), "infra/bad.tf": "locals {\n a = [\n}\n"}
    assert outcome(change(outpub, before, {"infra/db.tf": None})) == ["broken"]


def test_a_syntax_error_is_named_and_hides_nothing_else(outpub):
    report = report_of(
        outpub, READER | {"main.tf": f'{OTHER}locals {{\n a = 1\n b = = "{CANARY}"\n}}\n{writer()}'}
    )
    assert [each.split(": ")[0] for each in report["unreadable"]] == ["main.tf:8"]
    assert [link["verdict"] for link in report["links"]] == ["ok"]


PUBLISHING = "version: 1\nsources: {rds: SOURCE}\nstores: {main: 'ssm:///outpub'}\nout: out\n"
PUBLISHING += "secrets: {billing/db: {data: {HOST: rds.db.host}}}\n"
OUTPUT = 'output "db" { value = { host = aws_db_instance.db.address } }\n'


@pytest.mark.parametrize("source", ["infra", "infra/terraform.tfstate"])
@pytest.mark.parametrize(
    ("after", "expected"), [(OUTPUT + OTHER, []), (OUTPUT.replace('"db"', '"database"'), ["broken"])]
)
def test_removing_an_output_that_the_config_refers_to_fails(outpub, monkeypatch, source, after, expected):
    monkeypatch.setenv("PATH", "")
    before = {"outpub.yaml": PUBLISHING.replace("SOURCE", source), "infra/main.tf": OUTPUT}
    before |= {source: state({"db": {"host": "x"}})} if "." in source else {}
    assert outcome(change(outpub, before, {"infra/main.tf": after})) == expected


def programs_that_leave_a_trace(tmp_path, monkeypatch):
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in ("terraform", "tofu", "terragrunt"):
        (folder / name).write_text(f"#!/bin/sh\n: > {folder}/ran\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return folder / "ran"


@pytest.mark.parametrize("top", ["root.hcl", "terragrunt.hcl"])
def test_a_change_to_a_terragrunt_tree_is_judged_without_terragrunt(outpub, tmp_path, monkeypatch, top):
    trace = programs_that_leave_a_trace(tmp_path, monkeypatch)
    before = {
        "outpub.yaml": PUBLISHING.replace("rds: SOURCE", "'*': {terragrunt: live}"),
        f"live/{top}": "",
        "live/rds/terragrunt.hcl": f'include {{ path = find_in_parent_folders("{top}") }}\n',
        "live/rds/main.tf": OUTPUT,
    }
    after = {"live/rds/main.tf": OUTPUT.replace('"db"', '"database"')}
    assert outcome(change(outpub, before, after)) == ["broken"]
    assert not trace.exists()


def test_a_change_cannot_have_terraform_run_in_a_folder_of_its_own(outpub, tmp_path, monkeypatch):
    trace = programs_that_leave_a_trace(tmp_path, monkeypatch)
    after = {"outpub.yaml": PUBLISHING.replace("SOURCE", "modules/rds"), "modules/rds/main.tf": OUTPUT}
    report = change(outpub, READER, after)
    assert not trace.exists()
    assert [each.partition(":")[0] for each in report["unreadable"]] == ["the source rds"]


def test_a_state_wins_over_source_which_gives_the_line(outpub):
    texts = {
        "infra/main.tf": writer(value=LACKING),
        "rds.tfstate": state_of({"aws_ssm_parameter.db": parameter("/shop/db")}),
    }
    report = report_of(outpub, READER | texts, "rds.tfstate", "--repo", ".")
    assert [(link["verdict"], link["writer_location"]) for link in report["links"]] == [
        ("ok", "infra/main.tf:1")
    ]
    assert report["entries_with_two_writers"] == []


def test_source_gives_the_fields_of_a_write_only_value(outpub):
    resources = {"aws_ssm_parameter.db": parameter("/shop/db", "", value_wo_version=1)}
    texts = {
        "infra/main.tf": writer(value=LACKING).replace("value", "value_wo"),
        "rds.tfstate": state_of(resources),
    }
    assert [link["verdict"] for link in links(outpub, READER | texts, "rds.tfstate", "--repo", ".")] == [
        "broken"
    ]


def test_source_hides_no_removal_by_a_plan(outpub):
    plan = outpub.write("../plan.json", plan_of({"aws_ssm_parameter.db": parameter("/shop/db")}, {}))
    [link] = links(outpub, READER | {"infra/main.tf": writer()}, "--tfplan", plan, "--repo", ".")
    assert (link["verdict"], link["by_plan"]) == ("broken", True)


def test_a_state_hides_no_removal_from_source(outpub):
    texts = {
        "infra/main.tf": writer(),
        "rds.tfstate": state_of({"aws_ssm_parameter.db": parameter("/shop/db")}),
    }
    assert outcome(change(outpub, READER | texts, {"infra/main.tf": OTHER}, "rds.tfstate")) == ["broken"]


def test_nothing_outside_the_given_folders_is_read(outpub):
    write(
        outpub,
        {
            "outside/main.tf": writer('"/seen-module"'),
            "outside/name": "/seen-file",
            "repo/.git/config": "/seen-git",
        },
    )
    source = 'module "a" { source = "../outside" }\n' + writer('file("../outside/name")', label="a")
    write(
        outpub,
        {"repo/main.tf": source + writer('file(".git/config")', label="b"), "repo/db.yaml": reading("/x")},
    )
    (outpub.folder / "repo/link.tf").symlink_to("../outside/main.tf")
    said = outpub("check", "--repo", "repo", "--format", "json").text
    assert "/seen" not in said
    assert "repo/link.tf: it leads out of the given folders" in said


CHART = {
    "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
    "chart/templates/db.yaml": reading("KEY", "password").replace("KEY", '"/{{ .Values.team }}/db"'),
}
RELEASE = 'resource "helm_release" "app" {\n name = "app"\n chart = "${path.module}/../chart"\n'
RELEASE += " values = [yamlencode({ team = TEAM })]\n}\n"


def test_a_release_deploys_its_chart_with_its_values(outpub):
    [link] = links(
        outpub, CHART | {"infra/main.tf": RELEASE.replace("TEAM", '"shop"') + writer(value=LACKING)}
    )
    assert (link["verdict"], link["entry"]) == ("broken", "/shop/db")


@pytest.mark.parametrize(
    "command", ["check text", "check json", "check markdown", "links json", "links text", "links html"]
)
def test_no_value_in_source_or_variables_is_shown(outpub, command):
    """The fixture looks for the canary in all that is printed."""
    source = f"""
variable "secret" {{ sensitive = true }}
variable "tokens" {{ sensitive = true }}
variable "plain" {{}}
resource "kubernetes_config_map" "a" {{
  metadata {{
    name        = "a-${{var.secret}}"
    annotations = var.tokens
  }}
  data = {{ a = var.secret }}
}}
output "a" {{ value = var.plain }}
{writer(value=f'jsonencode({{ a = "{CANARY}", b = var.plain, c = var.secret }})')}
{writer('"/x/${nonsensitive(var.secret)}"', "var.plain", "b")}
{writer('"/y/${each.key}"', "each.value", "c", "for_each = nonsensitive(var.tokens)")}
{writer('"/z/${aws_ssm_parameter.b.value}"', "jsonencode(var.tokens)", "d")}
{RELEASE.replace("TEAM", "var.secret")}
"""
    values = f'secret = "{CANARY}"\nplain = "{CANARY}"\ntokens = {{ "{CANARY}" = "{CANARY}" }}\n'
    texts = {
        "infra/main.tf": source,
        "infra/terraform.tfvars": values,
        "bad/prod.tfvars": f'a = "{CANARY}',
        "bad/main.tf": OTHER,
    }
    write(outpub, READER | CHART | texts)
    name, form = command.split()
    assert "/shop/db" in outpub(name, "--format", form, code=3 if name == "check" else 0).text


def test_the_parser_is_loaded_only_for_source(outpub):
    write(outpub, READER)
    assert "tree_sitter" not in outpub.process("check", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    write(outpub, {"main.tf": writer()})
    assert "tree_sitter" in outpub.process("check", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr


def test_an_entry_is_not_said_to_have_no_reader_while_a_chart_is_unread(outpub, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write(outpub, READER | {"infra/main.tf": writer() + writer('"/shop/queue"', label="queue")})
    assert "Entries that nobody reads\n  /shop/queue" in outpub("links").stdout
    write(outpub, {"chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n"})
    write(outpub, {"chart/templates/a.yaml": reading("{{ .Values.queue }}", "url")})
    assert "Entries with no reader in what was read\n  /shop/queue" in outpub("links").stdout
    commit(outpub, {})
    result = outpub("check", "--base", "HEAD", code=1)
    assert (result.stdout + result.stderr).count("helm: it is not on PATH") == 1
