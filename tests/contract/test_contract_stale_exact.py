"""A run without the config does not leave an old value in the config's exact entries."""

import json

import pytest

from tests.lab.product import CANARY, Secret, state
from tests.lab.target import Target

REFUSED = 3
BEFORE = {"db": Secret({"user": "app", "pass": CANARY}), "zones": ["a1", "b1"], "name": "blue"}
ROTATED = BEFORE | {"db": Secret({"user": "app", "pass": f"{CANARY}-2"})}


class Job:
    """A config with one exact entry, and a job that publishes its source's scope without it."""

    def __init__(self, target, entry, publish="all", store="main", file="elsewhere/outpub.yaml", **source):
        self.target, self.file = target.at(f"{target.scope}/eks"), file
        name = target.backend.name(f"{target.scope}/own/app", None) if store == "main" else "app"
        config = {
            "version": 1,
            "publish": publish,
            "sources": {"eks": {"from": str(target.outpub.folder / "terraform.tfstate"), **source}},
            "stores": {"main": target.url, "other": f"file://{target.outpub.folder}/other.json"},
            "entries": {name + ("-{key}" if "each" in entry else ""): {"store": store, **entry}},
        }
        target.outpub.write(file, json.dumps(config))

    def config_runs(self, outputs, serial):
        self.target.outpub.write("terraform.tfstate", state(outputs, serial))
        self.target.outpub("apply", "--config", self.file)

    def waits_for_the_config(self, outputs):
        with self.target.untouched():
            assert set(self.target.apply(outputs, serial=3, code=REFUSED).guards) == {"stale-value"}
        self.config_runs(outputs, 3)
        self.target.apply(outputs, serial=4)


@pytest.fixture
def local(outpub, open_backend, scope, layout):
    return Target(outpub, open_backend("file"), scope, layout)


@pytest.mark.parametrize(("publish", "store"), [("referenced", "main"), ("all", "other")])
@pytest.mark.full_run_only("bundle")
def test_a_rotation_waits_for_the_config_and_another_change_does_not(target, publish, store):
    job = Job(target, {"fields": {"pass": "eks.db.pass"}}, publish, store)
    job.target.apply(BEFORE)
    job.config_runs(BEFORE, 1)
    job.target.apply(BEFORE | {"name": "green"}, serial=2)
    job.waits_for_the_config(ROTATED)


@pytest.mark.parametrize("publish", ["all", "referenced"])
@pytest.mark.parametrize(
    ("entry", "change", "source"),
    [
        ({"from": "eks.db"}, ROTATED, {}),
        ({"text": "{eks.db.user} {eks.db.pass}"}, ROTATED, {}),
        ({"each": "eks.db"}, ROTATED, {}),
        ({"from": "eks.login.pass"}, ROTATED, {"rename": {"db": "login"}}),
        ({"from": "eks.zones", "join": ","}, {"zones": ["a1", "c1"]}, {}),
        ({"from": "eks.port", "default": 80}, {"port": 8}, {}),
    ],
)
def test_a_jobs_first_run_notices_each_kind_of_exact_entry(local, publish, entry, change, source):
    job = Job(local, entry, publish, **source)
    job.config_runs(BEFORE, 1)
    job.waits_for_the_config(BEFORE | change)


@pytest.mark.parametrize("password", [f"{CANARY}-2", CANARY[:-1]])
def test_an_entry_whose_mark_does_not_name_its_outputs_is_judged_by_its_value(local, password):
    job = Job(local, {"text": "x {eks.db.pass} y"}, "referenced")
    job.config_runs(BEFORE, 1)
    job.target.apply(BEFORE)
    local.backend.path.write_text(local.backend.path.read_text().replace('"from"', '"unknown"'))
    job.target.apply(BEFORE | {"name": "green"}, serial=2)
    job.waits_for_the_config(BEFORE | {"db": Secret({"pass": password})})


def test_the_config_in_the_folder_tells_of_an_entry_in_another_store(local):
    job = Job(local, {"from": "eks.db.pass"}, "referenced", "other", "outpub.yaml")
    job.config_runs(BEFORE, 1)
    job.waits_for_the_config(ROTATED)
    job.target.apply(BEFORE, "--allow-stale", serial=5)


@pytest.mark.parametrize("store", ["ssm", "secretsmanager"])
def test_a_job_that_may_not_read_the_entry_goes_by_its_mark(outpub, open_backend, scope, store):
    job = Job(Target(outpub, open_backend(store), scope), {"from": "eks.db.pass"}, "referenced")
    job.config_runs(BEFORE, 1)
    job.target.backend.strict.policy = outpub("policy", "writer", "--to", job.target.url).stdout
    job.target.apply(BEFORE)
    job.target.apply(BEFORE | {"db": Secret({"user": "new", "pass": CANARY})}, serial=2)
    assert "own/app would keep an old value" in job.target.apply(ROTATED, serial=3, code=REFUSED).refusal
