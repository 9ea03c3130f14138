"""outpub reads the state that `terragrunt output` would, and no workspace reaches another environment unnoticed."""

import pytest

from tests.lab.product import state
from tests.lab.programs import need, run

pytestmark = pytest.mark.slow

LOCAL_STATE = """
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate", workspace_dir = "${get_terragrunt_dir()}/spaces" }
}
"""
NEEDS_NETWORK = 'dependency "n" { config_path = "../network" }\ninputs = { a = dependency.n.outputs.name }\n'


def real_state(outputs):
    return state(outputs).replace("dynamic", "string")


def unit(outpub, folder, config="", **states):
    need("terragrunt")
    outpub.write(f"live/{folder}/terragrunt.hcl", LOCAL_STATE + config)
    outpub.write(f"live/{folder}/main.tf", 'output "name" { value = "applied" }\n')
    for workspace, value in states.items():
        place = "" if workspace == "default" else f"spaces/{workspace}/"
        outpub.write(f"live/{folder}/{place}terraform.tfstate", real_state({"name": value}))


def extra_arguments(variables):
    block = f'commands = ["init", "apply", "output"]\nenv_vars = {{ {variables} }}'
    return f'terraform {{\nextra_arguments "x" {{\n{block}\n}}\n}}\n'


def values(outpub, *arguments, **options):
    return [row["value"] for row in outpub("outputs", *arguments, "--format", "json", **options).json]


def test_a_units_own_workspace_is_read_and_does_not_reach_its_dependency(outpub):
    unit(outpub, "network", default="network")
    noise = 'locals { team = run_cmd("printf", "payments") }\n'
    unit(
        outpub,
        "queue",
        extra_arguments('TF_WORKSPACE = "prod"') + NEEDS_NETWORK + noise,
        default="scratch",
        prod="prod",
    )
    filters = outpub.write("changed.txt", "./network\n")
    assert values(outpub, "live", env={"TG_FILTERS_FILE": str(filters)}) == ["network", "prod"]
    assert not (outpub.folder / "live/network/spaces").exists()
    outpub.write("outpub.yaml", "version: 1\nenvironments: {dev: , prod: }\nsources: {queue: live/queue}\n")
    assert "this run is for dev" in outpub("outputs", "--env", "dev", code=1).stderr
    assert "choose the workspace prod" in outpub("outputs", "live/queue?workspace=dev", code=1).stderr


def test_a_passphrase_in_extra_arguments_opens_the_state(outpub):
    unit(outpub, "queue", extra_arguments('TF_ENCRYPTION = file("encryption.hcl")'))
    encryption = """
        key_provider "pbkdf2" "main" { passphrase = "it's $(a) long `passphrase`" }
        method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
        state { method = method.aes_gcm.main }
        """
    outpub.write("live/queue/encryption.hcl", encryption)
    run("terragrunt", "run", "--", "apply", "-auto-approve", cwd="live/queue")
    assert "encrypted_data" in (outpub.folder / "live/queue/terraform.tfstate").read_text()
    assert values(outpub, "live/queue") == ["applied"]


def test_a_chain_of_units_that_were_never_applied_is_skipped_by_name(outpub):
    unit(outpub, "queue", default="queue")
    unit(outpub, "network")
    unit(outpub, "cache", NEEDS_NETWORK)
    said = outpub("plan", "live", "--to", "file://store.json")
    assert "source cache is passed over" in said.stderr and "1 to create" in said.stdout


def test_a_selected_workspace_reaches_no_other_environment(outpub):
    outpub.write("infra/main.tf", "")
    outpub.write("infra/terraform.tfstate", real_state({"name": "default"}))
    for name in ("dev", "prod", "spare"):
        outpub.write(f"infra/terraform.tfstate.d/{name}/terraform.tfstate", real_state({"name": name}))

    def for_prod(source, selected, code=0):
        run("tofu", "-chdir=infra", "workspace", "select", selected)
        outpub.write(
            "outpub.yaml", f"version: 1\nenvironments: {{dev: , prod: }}\nsources: {{infra: '{source}'}}\n"
        )
        return outpub("outputs", "--env", "prod", code=code)

    assert "in the workspace dev, and this run is for prod" in for_prod("infra", "dev", code=1).stderr
    assert "the default one is selected" in for_prod("infra", "default", code=1).stderr
    assert "is read in the workspace spare" in for_prod("infra", "spare").stderr
    for source, selected in (("infra", "prod"), ("infra?workspace=${env}", "dev")):
        said = for_prod(source, selected)
        assert "prod" in said.stdout and not said.stderr


def hook(line):
    return f'terraform {{\nbefore_hook "w" {{\ncommands = ["plan", "apply"]\nexecute = {line}\n}}\n}}\n'


@pytest.mark.parametrize(
    "config",
    [
        extra_arguments('TF_WORKSPACE = "blue"').replace(', "output"', ""),
        hook('["tofu", "workspace", "select", "-or-create=true", "blue"]'),
    ],
    ids=["extra_arguments", "hook"],
)
def test_the_workspace_that_only_apply_is_given_is_read(outpub, config):
    unit(outpub, "dns", config, default="old", blue="blue")
    assert values(outpub, "live/dns") == ["blue"]


def test_a_workspace_that_a_hooks_shell_chooses_must_be_named(outpub):
    unit(outpub, "dns", hook('["sh", "-c", "tofu workspace select $STAGE"]'), default="old", blue="blue")
    assert "?workspace=NAME" in outpub("outputs", "live/dns", code=1).stderr
