"""Changes that take away a SecretStore, a writer of unknown names, or what a remote chart's values name."""

import pytest

from outpub.estate.origins import Doubt, Location, Origin
from outpub.estate.rendering.jobs import Destination, Piece
from outpub.estate.rendering.locating import in_file
from outpub.estate.rendering.reading import read
from tests.estate import reading
from tests.lab.product import CANARY
from tests.unit.estate.cases import GCP, SSM, changing, in_ssm, moments_of, said_by, state_of

DB = reading("/shop/db")
ELSEWHERE = DB.replace("name: main", "name: other")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (SSM + DB, DB, ["broken STORE_GONE"]),
        (SSM + DB, SSM + ELSEWHERE, ["broken STORE_GONE"]),
        (SSM + DB, SSM.replace("name: main", "name: other") + ELSEWHERE, []),
        (DB, ELSEWHERE, []),
        (SSM + DB + ELSEWHERE.replace("name: db", "name: b"), SSM + ELSEWHERE, []),
        (SSM + DB, SSM, []),
    ],
    ids=["removed", "mistyped", "both renamed", "never here", "made unseen", "reader removed"],
)
def test_an_external_secret_needs_the_secret_store_that_it_had(before, after, expected):
    assert changing(before, after, in_ssm()).changes == expected


def test_a_secret_store_is_gone_if_nothing_deploys_it_unless_it_is_made_elsewhere():
    left_out = said_by(SSM, doubt=Doubt.UNREACHED)
    assert changing(SSM, left_out, DB).changes == ["broken STORE_GONE"]
    assert changing(SSM + DB, DB, in_ssm(), elsewhere=("main",)).changes == []


def test_removing_the_only_writer_of_unknown_names_may_break_what_that_store_serves():
    (writer,) = moments_of(state_of({"google_secret_manager_secret.each": {"secret_id": "$(unknown)"}}))[0]
    assert changing([writer], [], GCP, reading("db")).changes == ["risk MAY_MEAN_REMOVED"]
    assert changing([writer], [writer], GCP, reading("db")).changes == []
    assert changing([writer], [], SSM, DB).changes == []


def values(text):
    owner = Origin("HelmRelease", "billing", "web", Location("web.yaml"))
    piece = Piece(text, "web.yaml", in_file("web.yaml"), "web", values_of=owner)
    return read(piece, Destination(namespace="billing")).facts


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("githubConfigSecret: db", reading("/shop/db", label="billing/other"), ["broken OBJECT_REMOVED"]),
        ("secret: {existingSecret: db}", "", ["broken OBJECT_REMOVED"]),
        (
            "admin: {existingSecret: db, passwordKey: VALUE}",
            DB.replace("VALUE", "NEW"),
            ["broken KEY_REMOVED"],
        ),
        (f"auth: {{existingSecret: db, passwordKey: {CANARY}, clientSecret: {CANARY.lower()}}}", DB, []),
    ],
)
def test_a_key_in_a_remote_charts_values_is_broken_by_a_change(text, after, expected):
    report = changing(DB, after, values(text), in_ssm())
    assert report.changes == expected and CANARY.lower() not in report.text
