"""`check --tfplan` fails only for what the plan breaks."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.estate import check, deployment, external_secret, parameter, plan_of, reading, state_of, verdicts
from tests.lab.product import CANARY
from tests.lab.programs import run
from tests.module_root import both_programs, need_providers

AT = "aws_ssm_parameter.db"
BEFORE = {AT: parameter("/acme/db")}
RENAMED_FIELD = {AT: parameter("/acme/db", json.dumps({"host": "x", "pass": CANARY}))}
PASSWORD = reading("/acme/db", "password") + deployment()
EXTRACT = external_secret("dataFrom: [{extract: {key: /acme/db}}]")


@pytest.mark.parametrize(
    ("after", "manifests", "problem"),
    [
        ({}, PASSWORD, "the plan removes /acme/db."),
        ({AT: parameter("/acme/pg")}, PASSWORD, "the plan renames /acme/db to /acme/pg."),
        (RENAMED_FIELD, PASSWORD, "the plan removes the field password from /acme/db. It adds pass."),
        (
            RENAMED_FIELD,
            EXTRACT + deployment("password"),
            "the plan removes the field password from /acme/db. It adds pass.",
        ),
        ({}, EXTRACT + deployment("password"), "the plan removes /acme/db."),
        (
            {},
            external_secret("dataFrom: [{find: {path: /acme}}]") + deployment(None),
            "the plan removes /acme/db.",
        ),
    ],
)
def test_a_plan_that_breaks_a_reader_is_stopped(outpub, after, manifests, problem):
    report = check(outpub, plan_of(BEFORE, after), manifests, code=3)
    (link,) = (link for link in report["links"] if link["verdict"] == "broken")
    assert (link["problem"], link["writer"], link["workloads"]) == (problem, AT, ["Deployment billing/api"])


@pytest.mark.parametrize(
    ("plan", "manifests", "verdict"),
    [
        (plan_of(BEFORE, {"aws_ssm_parameter.moved": parameter("/acme/db")}), PASSWORD, "ok"),
        (plan_of(BEFORE, {}, forgotten=[AT]), PASSWORD, "unwritten"),
        (plan_of(BEFORE, {AT: parameter(None)}, unknown={"name": True}), PASSWORD, "unknown"),
        (plan_of(BEFORE, {AT: parameter("/acme/db", None)}, unknown={"value": True}), PASSWORD, "unknown"),
        (plan_of(BEFORE, RENAMED_FIELD), EXTRACT + deployment("password", optional=True), "ok"),
        (plan_of(BEFORE, BEFORE), reading("/acme/db", "never"), "broken"),
    ],
    ids=["moved", "forgotten", "unknown name", "unknown value", "optional", "older break"],
)
def test_a_plan_that_breaks_nothing_for_certain_passes(outpub, plan, manifests, verdict):
    assert [found for found, _ in verdicts(check(outpub, plan, manifests, code=0))] == [verdict]


def test_an_entry_may_move_between_two_plans_and_a_state_does_not_hide_its_own_plan(outpub):
    other = outpub.write("../other.json", plan_of({}, {"aws_ssm_parameter.new": parameter("/acme/db")}))
    check(outpub, plan_of(BEFORE, {}), PASSWORD, "--tfplan", other, code=0)
    check(outpub, plan_of(BEFORE, {}), PASSWORD, outpub.write("own.tfstate", state_of(BEFORE)), code=3)


def test_older_breaks_fail_on_request_and_what_a_plan_hides_is_named(outpub):
    flags = ("check", "--tfplan", "../plan.json", "--readers", "gitops")
    check(outpub, plan_of(BEFORE, BEFORE), reading("/acme/db", "never"), code=0)
    outpub(*flags, "--all-breaks", code=3)
    check(outpub, plan_of(BEFORE, {AT: parameter("/acme/db", None)}, unknown={"value": True}), PASSWORD)
    assert "May be broken by the plan\n  /acme/db#password" in outpub(*flags).stdout


def test_the_comment_has_a_picture_and_keeps_names_as_text(outpub):
    name = '/acme/x"]`<img src=x|@team\n```\n# y'
    check(outpub, plan_of({AT: parameter(name)}, {}), reading(name, label="a/[b](c)") + deployment(), code=3)
    comment = outpub(
        "check", "--tfplan", "../plan.json", "--readers", "gitops", "--format", "markdown", code=3
    ).stdout
    tokens = MarkdownIt().parse(comment)
    (picture,) = (token.content for token in tokens if token.type == "fence")
    assert picture.startswith("flowchart LR") and "-. broken .->" in picture
    assert all(line.count('"') in (0, 2) and "<" not in line for line in picture.splitlines())
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline <= {"text", "code_inline", "strong_open", "strong_close"}


MAIN = """
variable "prefix" {}
variable "field" {}
variable "password" { sensitive = true }
module "app" {
  source   = "./app"
  for_each = toset(["billing"])
  name     = "${var.prefix}/${each.key}"
  json     = jsonencode({ host = "db.example", (var.field) = var.password })
}
"""
IN_VAULT = """
terraform {
  required_providers { vault = { source = "registry.terraform.io/hashicorp/vault" } }
}
variable "name" {}
variable "json" {}
resource "vault_kv_secret_v2" "db" {
  count     = 1
  mount     = "secret"
  name      = "${var.name}/vault"
  data_json = var.json
}
"""
IN_AWS = """
resource "aws_ssm_parameter" "db" {
  count = 1
  name  = "/${var.name}/ssm"
  type  = "SecureString"
  value = var.json
}
resource "aws_secretsmanager_secret" "db" { name = "${var.name}/manager" }
resource "aws_secretsmanager_secret_version" "db" {
  secret_id     = aws_secretsmanager_secret.db.id
  secret_string = var.json
}
"""


@both_programs
def test_real_states_and_plans(outpub, request, open_backend, scope, program):
    need_providers(["vault"])
    open_backend("vault2")
    outpub.write("infra/main.tf", MAIN)
    outpub.write("infra/app/vault.tf", IN_VAULT)
    names = [f"{scope}/billing/vault"]
    # The AWS provider takes seconds to start, and both programs save its resources alike.
    if program == "terraform":
        outpub.env |= request.getfixturevalue("aws_provider")
        outpub.write("infra/app/aws.tf", IN_AWS)
        names += [f"/{scope}/billing/ssm", f"{scope}/billing/manager"]
    outpub.write(
        "gitops/all.yaml", "".join(reading(name, "password", f"a/n{n}") for n, name in enumerate(names))
    )

    def terraform(*arguments, prefix=scope, field="password"):
        variables = {"TF_VAR_prefix": prefix, "TF_VAR_field": field, "TF_VAR_password": CANARY}
        return run(program, "-chdir=infra", *arguments, env=outpub.env | variables).stdout

    def problems(**variables):
        terraform("plan", "-out=plan", "-refresh=false", **variables)
        flags = ["--tfplan", "-", "--readers", "gitops", "--format", "json"]
        links = outpub("check", *flags, stdin=terraform("show", "-json", "plan"), code=3).json["links"]
        assert links[0]["writer"] == 'module.app["billing"].vault_kv_secret_v2.db[0]'
        return [link["problem"] for link in links]

    terraform("init")
    terraform("apply", "-auto-approve")
    assert f"Links: {len(names)} ok." in outpub("check", "infra", "--readers", "gitops").stdout
    assert ["removes the field password" in problem for problem in problems(field="pass")] == [True] * len(
        names
    )
    assert ["the plan renames" in problem for problem in problems(prefix="other")] == [True] * len(names)
