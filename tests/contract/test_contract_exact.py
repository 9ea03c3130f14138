"""Every store keeps entries under their own names and shapes, beside those that are named by scope."""

import json
from textwrap import dedent

import pytest

from tests.lab.product import CANARY, LINEAGE, Secret, state
from tests.lab.target import OTHER_LINEAGE, Report, Target

REFUSED = 3
OUTPUTS = {"address": "db.example", "port": 5432, "password": Secret(), "tags": {"a.b": [1, True]}}
FIELDS = "{fields: {host: rds.address, port: rds.port, pass.word: rds.password}}"
WRITTEN = {"host": "db.example", "port": 5432, "pass.word": CANARY}


class Estate:
    """In a declaration, each name is a path below the test's own scope, which the store spells in its way."""

    def __init__(self, outpub, backend, scope):
        self.outpub, self.backend, self.scope = outpub, backend, scope
        self.untouched = Target(outpub, backend, scope).untouched

    def name(self, path):
        path = f"{self.scope}/{path}"
        spelled = self.backend.name(path.replace("{key}", "KEY"), None)
        return spelled.replace("KEY", "{key}")

    def declare(self, more="publish: referenced", **entries):
        lines = [f"  '{self.name(path.replace('KEY', '{key}'))}': {body}\n" for path, body in entries.items()]
        head = (
            f"version: 1\nsources: {{rds: rds.tfstate}}\nstores: {{main: '{self.backend.url(self.scope)}'}}\n"
        )
        self.outpub.write(
            "outpub.yaml", f"{head}{dedent(more)}\n" + ("entries:\n" if lines else "") + "".join(lines)
        )

    def run(self, verb, *flags, outputs=OUTPUTS, serial=1, lineage=LINEAGE, code=0):
        self.outpub.write("rds.tfstate", state(outputs, serial, lineage))
        return Report(self.outpub(verb, *flags, "--format", "json", code=code))

    def held(self, path):
        text = self.backend.get(f"{self.scope}/{path}", None)
        return text and json.loads(text)

    def is_marked(self, path):
        found = self.backend.dump(f"{self.scope}/{path}")
        return "outpub" in json.dumps([metadata for _, _, metadata in found.values()], default=str).replace(
            "outpubtest", ""
        )

    def put_foreign(self, path, fields):
        self.backend.put_foreign(f"{self.scope}/{path}", None, json.dumps(fields, indent=1))

    def tamper(self, path, fields):
        self.backend.tamper(f"{self.scope}/{path}", None, json.dumps(fields, indent=3))


@pytest.fixture
def estate(outpub, backend, scope):
    return Estate(outpub, backend, scope)


def test_fields_keep_their_names_and_types_and_are_compared_by_meaning(estate):
    estate.declare(db=FIELDS, tags="{from: rds.tags}")
    estate.run("apply")
    assert (estate.held("db"), estate.held("tags")) == (WRITTEN, {"a.b": [1, True]})

    estate.tamper("db", dict(reversed(WRITTEN.items())))
    with estate.untouched():
        assert set(estate.run("apply", serial=2).actions.values()) == {"unchanged"}

    outputs = OUTPUTS | {"port": 6432, "password": Secret(f"{CANARY}2")}
    change = estate.run("apply", outputs=outputs, serial=3).changes[estate.name("db")]
    assert [(field["name"], field["after"]) for field in change["fields"]] == [
        ("pass.word", None),
        ("port", "6432"),
    ]
    assert estate.held("db") == WRITTEN | {"port": 6432, "pass.word": f"{CANARY}2"}
    with estate.untouched():
        assert estate.run("apply", serial=2, code=REFUSED).guards == ["stale-state"]


def test_an_entry_is_taken_over_and_released_with_other_peoples_fields_kept(estate):
    theirs = WRITTEN | {"note": {"by": "hand"}}
    estate.put_foreign("db", theirs)
    estate.declare(db=FIELDS)
    with estate.untouched():
        assert estate.run("apply", code=REFUSED).guards == ["not-ours"]
        differing = estate.run("plan", "--adopt", outputs=OUTPUTS | {"port": 1})
    assert "value differs in port" in differing.changes[estate.name("db")]["notes"]
    assert "rotated outside" in differing.warnings

    text = estate.backend.get(f"{estate.scope}/db", None)
    adopted = estate.run("apply", "--adopt").changes[estate.name("db")]
    assert adopted["notes"] == ["taken over", "same value", "fields that outpub did not write stay: note"]
    assert estate.backend.get(f"{estate.scope}/db", None) == text and estate.is_marked("db")

    estate.run("apply", outputs=OUTPUTS | {"port": 1}, serial=2)
    estate.run("release")
    assert estate.held("db") == theirs | {"port": 1} and not estate.is_marked("db")
    with estate.untouched():
        assert estate.run("destroy", "--yes").actions == {}


def test_a_prune_removes_only_the_fields_and_entries_that_outpub_wrote(estate):
    maps = OUTPUTS | {"users": {"ann": {"id": 1}, "bob": {"id": 2}}}
    estate.declare(db=FIELDS, old="{from: rds.tags}", **{"KEY/user": "{each: rds.users}"})
    estate.run("apply", outputs=maps)
    estate.tamper("db", WRITTEN | {"note": "by hand"})
    estate.put_foreign("theirs", {"a": 1})

    estate.declare(db="{fields: {host: rds.address}}", **{"KEY/user": "{each: rds.users}"})
    fewer = OUTPUTS | {"users": {"ann": {"id": 1}}}
    with estate.untouched():
        estate.run("apply", outputs=fewer, serial=2)
    estate.run("apply", "--prune", outputs=fewer, serial=2)
    held = {path: estate.held(path) for path in ("db", "old", "ann/user", "bob/user", "theirs")}
    assert held == {
        "db": {"host": "db.example", "note": "by hand"},
        "old": None,
        "ann/user": {"id": 1},
        "bob/user": None,
        "theirs": {"a": 1},
    }

    estate.run("destroy", "--yes")
    assert (estate.held("db"), estate.held("ann/user")) == ({"note": "by hand"}, None)
    assert not estate.is_marked("db")


def test_both_versions_of_the_mark_share_a_store_and_leave_each_other_alone(estate):
    estate.declare(more="publish: all")
    estate.run("apply")
    by_scope = estate.backend.dump(f"{estate.scope}/rds")
    assert len(by_scope) == len(OUTPUTS)

    estate.declare(more="publish: all", db=FIELDS)
    assert estate.run("apply", "--prune").done == {estate.name("db")}
    after = estate.backend.dump(f"{estate.scope}/rds")
    # The marks of the outputs that fill the new entry now say so.
    assert {name: held[0] for name, held in after.items()} == {
        name: held[0] for name, held in by_scope.items()
    }
    with estate.untouched():
        assert estate.run("apply", lineage=OTHER_LINEAGE, code=REFUSED).guards == ["not-ours"] * 5

    estate.outpub("destroy", "--to", estate.backend.url(f"{estate.scope}/rds"), "--yes")
    assert estate.held("db") == WRITTEN and not estate.backend.dump(f"{estate.scope}/rds")


def test_a_published_scope_is_a_source_that_is_never_written(target):
    outpub = target.outpub
    target.apply({"bucket": "logs", "zones": ["a", "b"]} | ({} if target.bundled else {"token": Secret()}))
    config = f"""
        version: 1
        sources: {{eks: '{target.url}'}}
        out: out
        files:
          values.yaml: {{values: {{arn: {{text: "arn:{{eks.bucket}}/*"}}, zone: "eks.zones[1]"}}}}
        secrets:
          apps/logs: {{data: {{BUCKET: eks.bucket}}}}
        """
    outpub.write("outpub.yaml", dedent(config))
    with target.untouched():
        outpub("apply", "--prune")
        outpub("verify")
        outpub("destroy", "--yes")
    assert (outpub.folder / "values.yaml").read_text().splitlines()[1:] == ["arn: arn:logs/*", "zone: b"]
    assert target.scope.partition("/")[0] in (outpub.folder / "out/apps_logs.yaml").read_text()
