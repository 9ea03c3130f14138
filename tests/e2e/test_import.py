"""What `import` proposes is right for every instance, version and path, or is left for the user to write."""

import json
import re

import pytest
import yaml

from tests.lab.product import CANARY, output_json
from tests.lab.programs import need, run

USER = "application_user"
TEAMS = ("billing", "search")
ADDRESS = re.compile(r"(?:(module\..*)\.)?(\w+)\.(\w+)(?:\[(.*)\])?")


def proposal(outpub, resources, outputs=None, code=0):
    """`resources` maps each instance's address to its attributes."""
    blocks = []
    for address, attributes in resources.items():
        module, kind, name, key = ADDRESS.fullmatch(address).groups()
        instance = {"attributes": attributes, "index_key": key and json.loads(key)}
        blocks.append(
            {"module": module, "mode": "managed", "type": kind, "name": name, "instances": [instance]}
        )
    state = {
        "version": 4,
        "serial": 1,
        "lineage": "x",
        "outputs": output_json(outputs or {}),
        "resources": blocks,
    }
    outpub.write("s.tfstate", json.dumps(state))
    result = outpub("import", "s.tfstate", "--format", "json", code=code)
    return result.stderr if code else result.json


def entries(proposed):
    return yaml.safe_load(proposed["config"])["entries"]


def traced(proposed, reference):
    """The expression of the new root output that the reference names, or else the reference."""
    found = re.search(rf'output "{re.escape(reference[2:])}" {{\n  value += (.*)', proposed["terraform"])
    return found[1] if found else reference


def removed(proposed):
    return re.findall(r"from = (.*)", proposed["terraform"])


def parameter(name, value):
    return {
        "name": name,
        "type": "SecureString",
        "value": value if isinstance(value, str) else json.dumps(value),
    }


def logins(database, writer, **more):
    resources = {}
    for number, team in enumerate(TEAMS):
        login = {"username": USER, "password": f"{CANARY}-{team}"}
        resources[database.format(team=team, n=number)] = login
        resources[writer.format(team=team, n=number)] = parameter(f"/{number}", login | more)
    return resources


@pytest.mark.parametrize(
    ("database", "writer", "expected"),
    [
        (
            'module.db["{team}"].aws_db_instance.main',
            'module.db["{team}"].aws_ssm_parameter.p',
            'db["search"]',
        ),
        (
            'module.db["{team}"].aws_db_instance.main',
            'module.ssm["{team}"].aws_ssm_parameter.p',
            'db["search"]',
        ),
        ("module.db[{n}].aws_db_instance.main", "module.db[{n}].aws_ssm_parameter.p", "db[1]"),
        ("module.{team}.aws_db_instance.main", "module.{team}.aws_ssm_parameter.p", "module.search"),
        ('aws_db_instance.main["{team}"]', 'aws_ssm_parameter.p["{team}"]', 'main["search"]'),
        ("aws_db_instance.main[{n}]", "aws_ssm_parameter.p[{n}]", "main[1]"),
        ("aws_db_instance.{team}", "aws_ssm_parameter.p{n}", "aws_db_instance.search"),
    ],
)
def test_a_value_that_several_instances_have_comes_from_the_entrys_own(outpub, database, writer, expected):
    proposed = proposal(outpub, logins(database, writer), {"username": USER})
    assert expected in traced(proposed, entries(proposed)["/1"]["fields"]["username"])
    assert not proposed["warnings"] and not proposed["gaps"]


def test_a_map_of_instances_gives_each_entry_its_own_member(outpub):
    resources = {f'aws_ssm_parameter.p["{team}"]': parameter(f"/{team}", USER) for team in (*TEAMS, "other")}
    proposed = proposal(outpub, resources, {"users": dict.fromkeys(TEAMS, USER)})
    assert [entry["from"] for entry in entries(proposed).values()] == [
        "s.users.billing",
        "s.users.search",
        "s.other",
    ]
    assert proposed["gaps"] == ["other"]


def test_instances_may_share_one_made_up_value(outpub):
    resources = {f'aws_ssm_parameter.p["{team}"]': parameter(f"/{team}", CANARY) for team in TEAMS}
    proposed = proposal(outpub, resources | {'random_password.p["billing"]': {"result": CANARY}})
    assert {entry["from"] for entry in entries(proposed).values()} == {"s.p_billing_result"}


def test_a_choice_between_like_resources_is_left_to_the_user(outpub):
    resources = {f"aws_db_instance.{team}": {"username": USER} for team in TEAMS}
    proposed = proposal(outpub, resources | {"aws_ssm_parameter.p": parameter("/user", USER)})
    assert proposed["gaps"] == ["user"] and "aws_db_instance.search.username both" in proposed["terraform"]


def test_a_modules_outputs_are_printed_once_and_work_in_all_its_instances(outpub):
    need("terraform")
    outpub.write(
        "db/main.tf",
        'variable "keys" {}\nvariable "team" {}\n'
        'resource "terraform_data" "all" { input = "password-of-${var.team}" }\n'
        'resource "terraform_data" "some" {\n for_each = toset(var.keys)\n input = "password-for-${each.key}"\n}\n',
    )
    outpub.write(
        "main.tf",
        'module "db" {\n source = "./db"\n for_each = { a = ["x"], b = [] }\n team = each.key\n keys = each.value\n}\n',
    )
    run("terraform", "init")
    run("terraform", "apply", "-auto-approve")
    state = json.loads((outpub.folder / "terraform.tfstate").read_text())
    values = {"a": {"p": "password-of-a", "q": "password-for-x"}, "b": {"p": "password-of-b"}}
    for team, fields in values.items():
        instances = [{"attributes": parameter(f"/{team}", fields)}]
        block = {"mode": "managed", "type": "aws_ssm_parameter", "name": "p", "instances": instances}
        state["resources"].append({"module": f'module.db["{team}"]', **block})
    outpub.write("s.tfstate", json.dumps(state))
    proposed = outpub("import", "s.tfstate", "--format", "json").json
    assert proposed["modules"]["module.db"].count('output "') == 2

    outpub.write("db/outpub.tf", proposed["modules"]["module.db"])
    outpub.write("outpub.tf", proposed["terraform"].partition("removed {")[0])
    run("terraform", "apply", "-auto-approve")
    outputs = json.loads(run("terraform", "output", "-json").stdout)
    assert values == {
        name[1:]: {field: outputs[reference[2:]]["value"] for field, reference in entry["fields"].items()}
        for name, entry in entries(proposed).items()
    }


def arn(name):
    return f"arn:aws:secretsmanager:eu-west-1:111122223333:secret:{name}-AbCdEf"


def aws_version(output, *stages, name="db"):
    return {"secret_id": arn(name), "secret_string": f"value-of-{output}", "version_stages": list(stages)}


def gcp_version(output, number, **more):
    return {
        "secret": "projects/acme/secrets/db",
        "secret_data": f"value-of-{output}",
        "version": number,
        **more,
    }


AWS, GCP = "aws_secretsmanager_secret", "google_secret_manager_secret"
SECRETS = {AWS: {"name": "db", "arn": arn("db")}, GCP: {"secret_id": "db", "project": "acme"}}
OUTPUTS = {name: f"value-of-{name}" for name in ("earlier", "current")}


def versioned(kind, versions):
    return {f"{kind}_version.v{number}": version for number, version in enumerate(versions)}


@pytest.mark.parametrize("has_secret", [True, False])
@pytest.mark.parametrize(
    ("kind", "versions"),
    [
        (AWS, [aws_version("earlier", "AWSPREVIOUS"), aws_version("current", "AWSCURRENT")]),
        (GCP, [gcp_version("earlier", "9"), gcp_version("current", "10")]),
    ],
)
def test_the_current_version_is_chosen_and_all_are_forgotten(outpub, kind, versions, has_secret):
    resources = ({f"{kind}.db": SECRETS[kind]} if has_secret else {}) | versioned(kind, versions)
    proposed = proposal(outpub, resources, OUTPUTS)
    assert entries(proposed)["db"]["from"] == "s.current" and removed(proposed) == list(resources)


@pytest.mark.parametrize(
    ("kind", "versions", "why"),
    [
        (AWS, [aws_version("earlier", "AWSPREVIOUS")], "was not written by Terraform"),
        (AWS, [aws_version("earlier", "AWSCURRENT"), aws_version("current", "AWSCURRENT")], "-refresh-only"),
        (GCP, [gcp_version("earlier", "1"), gcp_version("current", "2", enabled=False)], "is disabled"),
    ],
)
def test_a_secret_whose_current_value_is_in_doubt_stays(outpub, kind, versions, why):
    assert why in proposal(outpub, {f"{kind}.db": SECRETS[kind]} | versioned(kind, versions), OUTPUTS, code=1)


def test_no_removed_block_takes_an_instance_that_stays(outpub):
    resources = {"aws_ssm_parameter.free": parameter("/free", CANARY)}
    for module, name in [("a", "rotated"), ("b", "fixed")]:
        resources[f'module.m["{module}"].{AWS}.s'] = {"name": name, "arn": arn(name)}
        resources[f'module.m["{module}"].{AWS}_version.v'] = aws_version(name, "AWSCURRENT", name=name)
    resources[f"{AWS}_rotation.r"] = {"secret_id": arn("rotated")}
    proposed = proposal(outpub, resources)
    assert list(entries(proposed)) == ["/free"] and removed(proposed) == ["aws_ssm_parameter.free"]
    assert f'and module.m["a"].{AWS}.s stays' in proposed["warnings"][1]


@pytest.mark.parametrize("name", ["teams/data/warehouse", "data/warehouse"])
def test_a_vault_folder_called_data_is_taken_over_in_place(outpub, open_backend, scope, name):
    backend, name = open_backend("vault2"), f"{name}-{scope.replace('/', '-')}"
    backend.api("POST", f"secret/data/{name}", {"data": {"password": CANARY}})
    secret = {"path": f"secret/{name}", "data_json": json.dumps({"password": CANARY})}
    proposed = proposal(outpub, {"vault_generic_secret.s": secret}, {"password": CANARY})
    outpub.write("outpub.yaml", proposed["config"])
    state = json.loads((outpub.folder / "s.tfstate").read_text())
    state["outputs"]["password"]["sensitive"] = True
    outpub.write("s.tfstate", json.dumps(state | {"resources": []}))
    (change,) = outpub("plan", "--adopt", "--format", "json").json["changes"]
    assert change["name"] == name and "same value" in change["notes"]


def test_a_vault_path_is_split_at_the_mount_that_the_state_has(outpub):
    resources = {
        "vault_mount.kv": {"path": "teams/kv", "type": "kv"},
        "vault_mount.db": {"path": "database", "type": "database"},
    }
    for number, path in enumerate(["teams/kv/app", "database/config/main", "auth/userpass/users/ann"]):
        resources[f"vault_generic_secret.s{number}"] = {"path": path, "data_json": '{"a":"b"}'}
    proposed = proposal(outpub, resources)
    config = yaml.safe_load(proposed["config"])
    assert list(config["entries"]) == ["app"] and removed(proposed) == ["vault_generic_secret.s0"]
    assert config["stores"]["vault"].replace("%2F", "/") == "vault://teams/kv?mount=teams/kv&kv=1"
