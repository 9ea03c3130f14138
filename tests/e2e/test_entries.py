"""`entries` in the config: what is refused, and how the other commands know exact names."""

import json

import pytest

from tests.lab.product import CANARY, Secret, output_json, state
from tests.lab.project import EKS, RDS

HEAD = """\
version: 1
sources: {eks: eks.tfstate, rds: rds.tfstate}
publish: referenced
stores: {main: "file://store.json"}
out: out
"""
DB = "entries:\n  acme/db: {fields: {host: rds.endpoint, password: rds.database.password}}\n"
ENVIRONMENTS = HEAD + "environments: {dev: {}, prod: {}}\n"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("a: {fields: {x: eks.role_arn, y: rds.endpoint}}", "belongs to one source"),
        ("a: {fields: {x: {value: 1}}}", "refers to no output"),
        ("a: {from: eks.tags, fields: {x: eks.tags}}", "exactly one of"),
        ("a: {each: eks.tags}", "Put {key} in the name"),
        ("'a/{key}': {from: eks.tags}", "each: SOURCE.OUTPUT"),
        ("'a/{key}': {each: eks.subnets}", "each needs a map"),
        ("a: {store: mian, from: eks.tags}", "Did you mean main?"),
        ("a/team: eks.role_arn, 'a/{key}': {each: eks.tags}", "also declared at outpub.yaml:6"),
        ("a: {fields: {x: {entry: b}}}", "only a Secret can"),
        ("a: {text: 'x{eks.role_arn'}", "character 2"),
    ],
)
def test_a_faulty_declaration_is_refused_with_its_line(project, entries, message):
    problem = project.refused(f"entries: {{{entries}}}", head=HEAD, code=1)
    assert "outpub.yaml:6" in problem and message in problem


@pytest.mark.parametrize(
    ("url", "name", "message"),
    [
        ("ssm://", "/aws/db", "aws"),
        ("ssm://", "legacy/db", "/legacy/db"),
        ("ssm://prod", "/dev/db", "does not lie below /prod"),
        ("secretsmanager://", "acme db", "acme db"),
        ("gcp://project-1", "acme/db", "acme/db"),
        ("azure://vault-1", "acme_db", "acme_db"),
    ],
)
def test_a_name_that_the_store_would_refuse_is_an_error_with_no_network(project, url, name, message):
    head = HEAD.replace("file://store.json", url)
    problem = project.run(f"entries: {{'{name}': eks.role_arn}}", "validate", head=head, code=1).stderr
    assert "outpub.yaml:6" in problem and message in problem


def test_an_exact_name_may_not_be_one_that_a_scope_publishes(project):
    head = HEAD.replace("referenced", "all")
    assert "is also what eks publishes" in project.refused(
        "entries: {eks/token: rds.endpoint}", head=head, code=1
    )


def test_a_missing_output_stops_the_run_and_verify_names_it(project):
    project.run(DB, head=HEAD)
    project.outputs("rds", {"database": RDS["database"]}, serial=2)
    assert "the entry acme/db needs rds.endpoint" in project.refused(DB, "--prune", head=HEAD)
    assert "needs rds.endpoint" in project.outpub("verify", code=2).stdout


def test_a_plan_shows_plain_fields_and_only_the_names_of_sensitive_ones(project):
    for form in ("text", "markdown"):
        plan = project.run(DB, "plan", "--format", form, head=HEAD).stdout
        assert "host: db.example" in plan and "password: (sensitive)" in plan


def test_two_environments_in_one_store_never_prune_or_overwrite_each_other(project):
    body = "entries: {'${env}/db': rds.endpoint, shared: {from: rds.endpoint, when: [dev]}}"
    for env in ("dev", "prod"):
        project.run(body, "apply", "--env", env, "--prune", head=ENVIRONMENTS.replace("out: out\n", ""))
    assert project.stored().keys() == {"dev/db", "prod/db", "shared"}
    refusal = project.refused("entries: {shared: rds.endpoint}", "--env", "prod", head=ENVIRONMENTS)
    assert "belongs to the environment dev" in refusal

    project.run(body, "destroy", "--env", "prod", "--yes", head=ENVIRONMENTS)
    assert project.stored().keys() == {"dev/db", "shared"}


def test_a_source_can_be_renamed_or_split_without_renaming_its_entries(project):
    project.run(DB, head=HEAD)
    before, renamed = project.stored(), HEAD.replace("rds:", "db:")
    project.run(DB.replace("rds.", "db."), "apply", "--prune", head=renamed)
    assert project.stored() == before

    project.outputs("eks", EKS | RDS)
    project.refused(DB.replace("rds.", "eks."), "--prune", head=renamed)
    project.outpub("apply", "--prune", "--only", "db")
    project.outpub("apply", "--prune", "--adopt")
    assert project.stored() == before


def test_another_configs_entries_survive_a_prune_and_a_destroy(project):
    project.run("entries: {theirs: rds.endpoint}", head=HEAD)
    project.outpub.write("rds.tfstate", state(RDS, lineage="another-team"))
    project.run(DB, "apply", "--prune", head=HEAD)
    project.outpub("destroy", "--yes")
    assert project.stored().keys() == {"theirs"}


def test_only_reads_and_prunes_one_source(project):
    project.run(DB + "  role: eks.role_arn\n", head=HEAD)
    (project.folder / "eks.tfstate").unlink()
    project.run("entries: {host: rds.endpoint}", "apply", "--only", "rds", "--prune", head=HEAD)
    assert project.stored().keys() == {"host", "role"}


def test_verify_names_the_field_that_drifted_and_an_entry_that_is_no_longer_declared(project):
    project.run(DB + "  role: eks.role_arn\n", head=HEAD)
    assert "role is no longer declared" in project.run(DB, "verify", head=HEAD).stderr
    project.outputs("rds", RDS | {"endpoint": "moved"}, serial=2)
    assert "differs from the state in host" in project.outpub("verify", code=2).stdout


def test_a_terraform_plan_that_removes_a_fields_output_is_refused(project):
    project.run(DB, head=HEAD)
    plan = {
        "format_version": "1.2",
        "planned_values": {},
        "prior_state": {"values": {"outputs": output_json(RDS)}},
        "output_changes": {
            "endpoint": {"actions": ["delete"], "before": "db.example", "after": None},
            "database": {"actions": ["no-op"], "before_sensitive": True, "after_sensitive": True}
            | dict.fromkeys(["before", "after"], RDS["database"].value),
        },
    }
    project.outpub.write("plan.json", json.dumps(plan))
    for flags in ([], ["--offline"]):
        refusal = project.outpub("plan", "--tfplan", "rds=plan.json", *flags, code=3).stderr
        assert "acme/db needs rds.endpoint, but the Terraform plan removes it" in refusal


def test_a_secret_mixes_outputs_with_anybodys_entries_and_keeps_them_from_a_prune(project):
    project.outpub.write("store.json", '{"outpub": 1, "entries": {"hand": {"value": "{\\"key\\": 1}"}}}')
    secret = "secrets:\n  a/b: {data: {H: {entry: acme/db, field: host}, K: {entry: hand, field: %s}}}\n"
    assert "Did you mean key?" in project.refused(DB + secret % "kye", head=HEAD)
    project.run(DB + secret % "key", head=HEAD)
    assert project.remote_keys("a_b") == {"H": "acme/db", "K": "hand"}
    project.outpub("verify")

    project.run(
        "entries: {acme/db: {fields: {port: rds.database.port}}}\n" + secret % "key",
        "apply",
        "--prune",
        head=HEAD,
    )
    assert json.loads(project.stored()["acme/db"]) == {"host": "db.example", "port": 5432}


def test_a_path_into_a_field_is_judged_on_the_value_that_the_run_writes(project):
    body = "entries: {acme/eks: {fields: {tags: eks.tags}}}\n"
    body += "secrets: {a/b: {data: {TEAM: {entry: acme/eks, field: tags.team}}}}"
    project.run(body, head=HEAD)
    project.outpub("verify")
    project.outputs("eks", EKS | {"tags": {"squad": "a"}}, serial=2)
    assert "has no such field" in project.refused(body, head=HEAD)


def test_verify_names_who_still_reads_an_entry_that_is_no_longer_declared(project):
    project.run(DB + "  role: eks.role_arn\n", head=HEAD)
    project.outpub.write(
        "gitops/app.yaml",
        "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: app, namespace: shop}\n"
        "spec: {secretStoreRef: {name: main}, data: [{secretKey: ROLE, remoteRef: {key: role}}]}\n",
    )
    warning = project.run(DB + "readers: [gitops]\n", "verify", head=HEAD).stderr
    assert "role is no longer declared. It is still read by" in warning
    assert "gitops/app.yaml:4" in warning


def test_an_object_is_not_replaced_by_text(project):
    project.run(DB, head=HEAD)
    assert "fields would be lost" in project.refused("entries: {acme/db: rds.endpoint}", head=HEAD)


def test_a_resource_that_still_writes_the_name_is_refused_before_any_store_is_written(
    project, open_backend, scope
):
    backend = open_backend("ssm")
    resource = {"mode": "managed", "type": "aws_ssm_parameter", "name": "db"}
    resource["instances"] = [
        {"attributes": {"name": f"/{scope}/db", "type": "SecureString", "value": CANARY}}
    ]
    project.outpub.write(
        "rds.tfstate", json.dumps(json.loads(state({"p": Secret()})) | {"resources": [resource]})
    )
    head = HEAD.replace("file://store.json", backend.url(scope))
    refusal = project.refused(f"entries: {{/{scope}/db: rds.p}}", "--adopt", head=head)
    assert "outpub.yaml:6: aws_ssm_parameter.db in rds still writes" in refusal and not backend.writes()


def test_release_takes_only_the_named_marks_off(project):
    project.run(DB + "  role: eks.role_arn\n", head=HEAD)
    before = project.stored()
    assert "there is no entry acme/bd" in project.outpub("release", "--name", "acme/bd", code=1).stderr
    project.outpub("release", "--name", "acme/db")
    assert "has no mark" in project.outpub("release", "--name", "acme/db").stderr
    marked = [
        name for name, entry in json.loads(project.text("store.json"))["entries"].items() if "mark" in entry
    ]
    assert marked == ["role"] and project.stored() == before


def test_a_policy_covers_exact_names_and_the_reader_gets_those_that_secrets_name(project):
    body = "entries: {'/legacy/{key}': {each: eks.tags}}\nsecrets: {a/b: {data: {K: {entry: /hand/key}}}}"
    head = HEAD.replace("file://store.json", "ssm://")
    writer, reader = (project.run(body, "policy", role, head=head).stdout for role in ("writer", "reader"))
    assert "parameter/legacy/*" in writer and "/hand/key" not in writer and "parameter/hand/key" in reader


def test_a_default_or_a_new_shape_that_replaces_a_stored_value_gets_a_warning(project):
    project.run('entries: {prod/a: {fields: {t: {from: eks.token, default: ""}}}, prod/b: eks.cluster_name}')
    project.outputs("eks", {"cluster_name": "prod-eks"}, serial=2)
    body = 'entries: {prod/a: {fields: {t: {from: eks.token, default: ""}}}, prod/b: {fields: {n: eks.cluster_name}}}'
    said = project.run(body, "plan").stderr
    assert "prod/a#t takes its default" in said and "prod/b turns from text" in said


def test_a_number_that_vault_would_round_is_refused(project):
    project.outputs("eks", {"id": 2**53 + 1})
    head = "version: 1\nsources: {eks: eks.tfstate}\nstores: {main: 'vault://secret/prod'}\n"
    assert "would round" in project.refused("entries: {prod/a: {fields: {id: eks.id}}}", head=head, code=1)
