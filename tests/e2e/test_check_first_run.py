"""`check` and `links` with no argument, with `--repo`, and with a config for them alone."""

import pytest

import outpub as api
from tests.e2e.test_check_changes import API, DB, OLD_BREAK, SOUND, stages
from tests.estate import deployment, reading
from tests.history import commit, write


def envs_of(result):
    return sorted({link["env"] for link in result.json["links"]})


def test_with_no_argument_the_whole_repository_is_read_from_any_folder(outpub, monkeypatch):
    commit(outpub, OLD_BREAK | {"docs/index.md": ""})
    monkeypatch.chdir("docs")
    assert "at ../apps/api.yaml:" in outpub("check", code=3).stdout
    assert "ExternalSecret billing/db" in outpub("links").stdout
    outpub.write("outpub.yaml", "version: 1\nignore: billing/db\n")
    assert "1 break is ignored" in outpub("check").stdout


def test_repo_joins_several_folders(outpub):
    write(outpub, {"one/db.yaml": DB, "two/api.yaml": deployment("VALEU")})
    outpub("check", "--repo", "two")
    outpub("check", "--repo", "one", "--repo", "two", code=3)
    assert len(api.check(repo=["one", outpub.folder / "two"]).breaks) == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--repo", "nowhere"], "--repo: nowhere is not a folder"),
        (["--repo", ""], "--repo is empty"),
        (["--base", ""], "--base is empty"),
        (["--base", "main"], "this folder is in no Git repository"),
        (["--env", "prodcution"], "Did you mean production?"),
    ],
)
def test_a_slip_in_a_flag_is_explained(outpub, flags, said):
    write(outpub, stages(SOUND))
    assert said in outpub("check", *flags, code=1).stderr


@pytest.mark.parametrize(
    "config",
    [
        None,
        "version: 1\n",
        "version: 1\nenvironments: {production: {}, staging: {}}\nreaders: [.]\n",
        "version: 1\nenvironments: {production: {}, staging: {}}\nreaders: ['${env}']\n",
    ],
)
def test_every_environment_is_checked_unless_one_is_named(outpub, config):
    write(outpub, stages(SOUND) | ({"outpub.yaml": config} if config else {}))
    for flags in ([], ["--all-envs"]):
        assert envs_of(outpub("check", "--format", "json", *flags)) == ["production", "staging"]
    assert envs_of(outpub("check", "--format", "json", "--env", "staging")) == ["staging"]


def test_a_config_with_no_sources_publishes_and_prunes_nothing(outpub):
    outpub.write("outpub.yaml", "version: 1\nstores: {main: 'file://store.json'}\n")
    outpub("validate")
    assert "needs the key sources" in outpub("apply", "--prune", code=1).stderr


def test_the_first_run_fits_on_a_screen_with_the_worst_first(outpub):
    many = {
        f"apps/{number}.yaml": reading(f"/acme/{number}", label=f"app{number}/db")
        + deployment("VALEU" if number > 20 else "VALUE", f"app{number}/api")
        for number in range(60)
    }
    write(outpub, stages(many) | {f"bad/{number}.yaml": API + "a: [b" for number in range(30)})
    lines = outpub("check", code=3).text.splitlines()
    assert len(lines) <= 24
    assert lines[0] == "Found 2 environments (production, staging), 0 Terraform roots and 198 links."
    assert lines[2:4] == ["Broken", "  production, staging: db#VALEU"]
    assert "  and 33 more, which --format json lists" in lines
    assert len([line for line in lines if "bad/" in line]) == 1 and lines[-1].startswith("Next: ")


def test_the_first_run_counts_a_long_list_of_workloads(outpub):
    reader = reading("/acme/db", "b") + "".join(
        deployment(label=f"billing/api{number}") for number in range(9)
    )
    writer = 'resource "aws_ssm_parameter" "db" {\n  name  = "/acme/db"\n  value = jsonencode({ a = 1 })\n}\n'
    write(outpub, {"all.yaml": reader, "main.tf": writer})
    assert "Deployment billing/api2, and 6 more\n" in outpub("check", code=3).stdout


def test_a_folder_with_terraform_below_it_says_what_to_run(outpub):
    write(outpub, SOUND | {"infra/db/main.tf": ""})
    said = outpub("check", ".", "--readers", ".", code=1).stderr
    assert "in subfolders: infra/db" in said and "outpub check --repo ." in said
