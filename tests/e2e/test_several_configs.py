"""Configs that read one state leave each other's entries alone, and a config knows its own wherever it lies."""

import json
import shutil

import pytest

from tests.lab.product import Secret, state
from tests.lab.programs import run

OUTPUTS = {"billing": Secret(), "search": "s", "host": "db"}
REMOVALS = pytest.mark.parametrize("removal", ["apply --prune", "destroy --yes"])


class Teams:
    def __init__(self, outpub):
        self.outpub, self.store = outpub, outpub.folder / "store.json"
        self.state = outpub.write("s.tfstate", state(OUTPUTS))

    def declare(self, folder, body="", options="", layout="entries"):
        head = f"version: 1\nsources: {{rds: {{from: '{self.state}', {options}}}}}\n"
        self.outpub.write(
            f"{folder}/outpub.yaml",
            f"{head}stores: {{main: 'file://{self.store}?layout={layout}'}}\n{body}\n",
        )

    def names(self, folder, *names, more=""):
        self.declare(
            folder, f"{more}\npublish: referenced\nentries: {json.dumps(dict.fromkeys(names, 'rds.host'))}"
        )

    def run(self, folder, command="apply", code=0):
        return self.outpub(*command.split(), "-c", f"{folder}/outpub.yaml", code=code)

    def held(self):
        return {name: entry["value"] for name, entry in json.loads(self.store.read_text())["entries"].items()}

    def edit_marks(self, **keys):
        document = json.loads(self.store.read_text())
        for entry in document["entries"].values():
            entry["mark"] |= keys
        self.store.write_text(json.dumps(document))

    def check_out(self, folder, remote):
        run("git", "init", "-q", folder)
        run("git", "-C", folder, "remote", "add", "origin", remote)


@pytest.fixture
def teams(outpub):
    return Teams(outpub)


@REMOVALS
@pytest.mark.parametrize("is_from_an_earlier_release", [False, True])
@pytest.mark.parametrize("naming", ["exact", "by scope"])
def test_a_config_leaves_the_entries_of_another(teams, removal, naming, is_from_an_earlier_release):
    for team in ("billing", "search"):
        if naming == "exact":
            teams.names(team, f"rds/{team}")
        else:
            teams.declare(team, options=f"include: [{team}]")
        teams.run(team)
    if is_from_an_earlier_release:
        teams.edit_marks(holder=None)
    assert "rds/search  (" in teams.run("billing", removal).stdout
    assert teams.held().keys() == {"rds/search"} | ({"rds/billing"} if "prune" in removal else set())


@REMOVALS
def test_a_config_leaves_the_fields_of_another_in_a_bundle_and_in_an_entry(teams, removal):
    for team in ("billing", "search"):
        teams.declare(
            team, f"entries: {{app: {{fields: {{{team}: rds.{team}}}}}}}", f"include: [{team}]", "bundle"
        )
        teams.run(team)
    for team in ("billing", "search"):
        teams.run(team, removal)
    assert [json.loads(text).keys() for text in teams.held().values()] == [{"billing", "search"}] * 2


def test_a_write_to_an_earlier_releases_entry_does_not_claim_the_fields_of_another_config(teams):
    for team in ("billing", "search"):
        teams.declare(
            team, f"entries: {{app: {{fields: {{{team}: rds.{team}}}}}}}", f"include: [{team}]", "bundle"
        )
        teams.run(team)
    teams.edit_marks(holder=None, own=None)
    teams.state.write_text(state(OUTPUTS | {"billing": Secret("rotated")}, serial=2))
    for _ in range(2):
        teams.run("billing", "apply --prune")
    assert [json.loads(text) for text in teams.held().values()] == [{"billing": "rotated", "search": "s"}] * 2


@REMOVALS
def test_an_entry_that_moves_to_another_config_stays_and_becomes_that_ones(teams, removal):
    teams.names("billing", "kept", "moving")
    teams.run("billing")
    teams.names("billing", "kept")
    teams.names("search", "moving")
    teams.run("search", "apply --prune")
    assert teams.held().keys() == {"kept", "moving"}
    teams.run("billing", removal)
    assert "moving" in teams.held()
    teams.run("search", "apply --adopt")
    teams.run("search", "destroy --yes")
    assert "moving" not in teams.held()


def test_configs_that_share_a_scope_settle_and_prune_an_output_that_is_gone(teams):
    for team in ("billing", "search"):
        teams.declare(team)
        teams.run(team)
    for team in ("billing", "search"):
        teams.run(team, "plan --detailed-exitcode")
    teams.state.write_text(state({"host": "new"}, serial=2))
    for _ in range(2):
        teams.run("search", "apply --prune")
        assert len(teams.held()) == 3
    teams.run("search", "plan --prune --detailed-exitcode")
    teams.run("billing", "apply --prune")
    assert teams.held() == {"rds/host": "new"}


def rotate(teams, password, serial):
    teams.state.write_text(state({"db": Secret({"user": "app", "pass": password})}, serial=serial))


@pytest.mark.parametrize("layout", ["entries", "bundle"])
def test_a_rotation_reaches_what_another_config_derived(teams, layout):
    rotate(teams, "first", 1)
    for team, member in [("billing", "pass"), ("search", "user")]:
        teams.declare(team, f"secrets: {{a/b: {{data: {{A: rds.db.{member}}}}}}}", layout=layout)
        teams.run(team)
    rotate(teams, "second", 2)
    teams.run("search", "apply --prune")
    assert str(teams.held()).count("second") == 2
    for team in ("billing", "search"):
        teams.run(team, "plan --prune --detailed-exitcode")


def test_configs_whose_entries_only_they_can_update_are_refused_until_one_goes_first(teams):
    rotate(teams, "first", 1)
    for team in ("billing", "search"):
        teams.declare(team, f"secrets: {{a/b: {{data: {{A: {{from: rds.db.pass, as: {team}}}}}}}}}")
        teams.run(team)
    rotate(teams, "second", 2)
    assert "rds/billing would keep an old value" in teams.run("search", code=3).stderr
    teams.run("search", "apply --allow-stale")
    teams.run("billing")
    assert "first" not in str(teams.held())


def test_the_refusal_after_a_destroy_says_that_fields_added_by_hand_stayed(teams):
    teams.declare("billing", "entries: {app: {fields: {host: rds.host}}}")
    teams.run("billing")
    document = json.loads(teams.store.read_text())
    document["entries"]["app"]["value"] = '{"host":"db","note":"mine"}'
    teams.store.write_text(json.dumps(document))
    teams.run("billing", "destroy --yes")
    assert "added by hand" in teams.run("billing", code=3).stderr
    teams.run("billing", "apply --adopt")
    assert json.loads(teams.held()["app"]) == {"host": "db", "note": "mine"}


def test_a_config_leaves_what_another_derives_in_their_bundle(teams):
    teams.declare("billing", layout="bundle")
    teams.declare("search", "secrets: {a/b: {data: {A: {from: rds.host, as: db-host}}}}", layout="bundle")
    teams.run("search")
    teams.run("billing", "apply --prune")
    teams.run("billing", "apply --prune")
    assert "db-host" in teams.held()["rds"]


def test_two_configs_cannot_give_one_name_two_values(teams):
    for team in ("billing", "search"):
        teams.declare(team, f"publish: referenced\nentries: {{password: rds.{team}}}")
    teams.run("search")
    assert "search/outpub.yaml, which gives it another value" in teams.run("billing", code=3).stderr


def test_a_mark_that_names_no_config_is_rewritten_and_pruned_only_with_adopt(teams):
    teams.names("billing", "kept", "dropped", "later")
    teams.run("billing")
    teams.edit_marks(holder=None)
    before = teams.store.read_text()
    teams.names("billing", "kept", "later")
    assert "--adopt --prune removes it" in teams.run("billing", "apply --prune").stdout
    assert teams.store.read_text() == before
    teams.run("billing", "apply --adopt --prune")
    teams.names("billing", "kept")
    teams.run("billing", "apply --prune")
    assert teams.held().keys() == {"kept"}


@pytest.mark.parametrize("command", ["destroy --yes", "release"])
def test_a_config_leaves_what_terraform_published_in_its_scope(teams, command):
    teams.declare("billing", "entries: {exact: rds.host}")
    teams.run("billing")
    teams.edit_marks(lineage=None, serial=None, holder=None, anchor="module")
    before = teams.store.read_text()
    teams.run("billing", command)
    assert teams.store.read_text() == before


@pytest.mark.parametrize("remote", [None, "git@git.example:acme/infra.git"])
def test_a_moved_config_still_prunes_its_own(teams, remote):
    if remote:
        teams.check_out(".", remote)
    teams.names("first", "a", "b", "c")
    teams.run("first")
    for old, new, names in [("first", "second", "ab"), ("second", "third", "a")]:
        shutil.move(old, new)
        teams.names(new, *names)
        teams.run(new, "apply --prune")
        assert teams.held().keys() == set(names)


@REMOVALS
@pytest.mark.parametrize(
    "body", ["entries: {TEAM: rds.host}", "secrets: {a/b: {data: {A: {from: rds.host, as: TEAM-host}}}}"]
)
def test_a_config_on_another_machine_is_not_taken_for_this_one_moved(teams, removal, body):
    for team, command in [
        ("billing", "apply"),
        ("search", "apply"),
        ("search", removal),
        ("billing", "plan"),
    ]:
        teams.declare(team, body.replace("TEAM", team))
        teams.run(team, command)
        shutil.rmtree(team)
    assert {"billing", "rds/billing-host"} & teams.held().keys() and "rds/host" in teams.held()


def test_a_job_that_runs_in_a_new_folder_each_time_stays_one_config(teams):
    for serial, names in enumerate(["a", "ab", "b"]):
        teams.state.write_text(state(dict.fromkeys([*names, "host"], "x"), serial))
        teams.declare(f"job{serial}")
        teams.run(f"job{serial}", "apply --prune")
        shutil.rmtree(f"job{serial}")
    assert teams.held().keys() == {"rds/b", "rds/host"} and "job1" not in teams.store.read_text()


@pytest.mark.parametrize(
    ("remote", "is_same"),
    [
        ("https://ci:token@git.example/Acme/infra", True),
        ("ssh://git@alias:2222/acme/infra.git/", True),
        ("git@git.example:search/infra.git", False),
    ],
)
def test_clones_of_one_repository_have_one_config(teams, remote, is_same):
    for folder, url in [("laptop", "git@git.example:acme/infra.git"), ("ci", remote)]:
        teams.check_out(folder, url)
        teams.names(f"{folder}/prod", folder)
        teams.run(f"{folder}/prod", "apply --prune")
    assert teams.held().keys() == ({"ci"} if is_same else {"ci", "laptop"})
    assert "token" not in teams.store.read_text()


def test_an_id_takes_the_place_of_the_path(teams):
    teams.names("laptop", "old")
    teams.run("laptop")
    teams.names("laptop", "old", more="id: billing")
    teams.run("laptop")
    teams.names("container", "new", more="id: billing")
    teams.run("container", "apply --prune")
    assert teams.held().keys() == {"new"}
