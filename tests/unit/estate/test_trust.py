"""Findings that people can trust: certain when they say broken, and suggestions only for a real likeness."""

from dataclasses import replace

import pytest

from outpub.check.entries import slips, with_two_writers, without_reader
from outpub.estate.facts import Standing
from outpub.estate.judge import judge
from outpub.estate.likeness import closest, is_renaming, is_slip, reads_as_a_name
from outpub.estate.origins import Doubt, Environment
from outpub.model.links import EntryName
from tests.estate import deployment, external_secret, reading, state_of
from tests.unit.estate.cases import (
    MANAGER,
    RENAMED,
    SSM,
    checked,
    graph_of,
    in_manager,
    in_ssm,
    moments_of,
    said_by,
    secret,
)

EXTRACT = external_secret("dataFrom: [{extract: {key: /shop/db}}]")


def warnings(*parts):
    judgement = judge(graph_of(*parts))
    shown = [each for each in judgement.findings if each.is_shown]
    return list(slips(judgement.graph, shown, without_reader([judgement])))


def from_store(resources, standing=Standing.SEEN, **more):
    """The resources' entries as `--from` would report them."""
    return [replace(each, standing=standing, **more) for each in moments_of(state_of(resources), "ssm://")[0]]


@pytest.mark.parametrize("doubt", Doubt)
def test_nothing_is_broken_on_a_doubt(doubt):
    reports = [
        checked(in_ssm(), said_by(reading("/shop/db", "absent"), doubt=doubt)),
        checked(in_ssm(), EXTRACT, said_by(deployment("absent"), doubt=doubt)),
        checked(secret("a"), said_by(deployment("b"), doubt=doubt)),
        checked(said_by(secret("a"), doubt=doubt), deployment("b")),
        checked(said_by(external_secret("data: [{secretKey: a/b, remoteRef: {key: a}}]"), doubt=doubt)),
        checked(
            [
                replace(each, origin=replace(each.origin, doubt=doubt))
                for each in from_store(in_ssm(), Standing.MAKES)
            ],
            reading("/shop/db", "absent"),
        ),
    ]
    assert [each for report in reports for each in report.verdicts if each.startswith("broken")] == []


@pytest.mark.parametrize(
    ("maker", "user", "verdict"),
    [
        (said_by(secret("a", label="db")), said_by(deployment("b", "api")), "broken NO_KEY"),
        (
            said_by(secret("a", label="db"), "other/all.yaml"),
            said_by(deployment("b", "api")),
            "unknown NO_KEY",
        ),
        (said_by(secret("a", label="db"), "other/all.yaml"), said_by(deployment("b")), "unknown NO_KEY"),
        (said_by(secret("a"), "other/all.yaml"), said_by(deployment("b")), "broken NO_KEY"),
        ("", deployment(secret="sso"), "unwritten"),
        ("", deployment(secret="Not_a_name"), "broken IMPOSSIBLE_NAME"),
        (secret("a"), deployment("${key}"), "unknown KEYS_UNKNOWN"),
    ],
)
def test_a_missing_key_is_certain_only_where_the_two_surely_meet(maker, user, verdict):
    assert checked(maker, user).verdicts == [verdict]


@pytest.mark.parametrize(
    "parts",
    [
        (deployment(secret="${name}"),),
        (secret("a", label="billing/sso-${stage}"), deployment(secret="sso-live")),
    ],
)
def test_a_secret_that_a_variable_may_name_is_not_said_to_be_unwritten(parts):
    assert checked(*parts).verdicts == []


def test_one_environments_secret_does_not_serve_anothers_pod():
    prod, staging = Environment("prod"), Environment("staging")
    parts = said_by(secret("a") + deployment("b"), env=prod), said_by(secret("b"), env=staging)
    assert checked(*parts).verdicts == ["broken NO_KEY"]


@pytest.mark.parametrize(
    ("parts", "expectations", "verdict"),
    [
        ([], {"expect": ("/shop/*",)}, "broken EXPECTED"),
        ([], {"expect": ("/other/*",)}, "unwritten"),
        ([], {"expect": ("/shop/*",), "elsewhere": ("/shop/db",)}, "unwritten"),
        ([], {"expect": ("/shop/*",), "sees_every_writer": False}, "unknown WRITERS_UNSEEN"),
        ([{"aws_ssm_parameter.new": {}}], {"expect": ("/shop/*",)}, "unknown WRITER_UNNAMED"),
        ([in_ssm("/shop/$(unknown)")], {"expect": ("/shop/*",)}, "unknown WRITER_IS_PATTERN"),
        ([in_ssm("/other/$(unknown)")], {"expect": ("/shop/*",)}, "broken EXPECTED"),
        ([from_store(in_ssm())], {"expect": ("/shop/*",)}, "ok"),
        ([from_store(in_ssm(), Standing.ABSENT)], {}, "broken STORE_LACKS"),
        ([from_store(in_ssm(), Standing.ABSENT), in_ssm()], {}, "ok"),
        ([from_store(in_ssm(), has_value=False)], {}, "broken NO_VALUE"),
        ([from_store(in_ssm(value=RENAMED)), in_ssm(value=None)], {}, "broken NO_FIELD"),
        ([from_store(in_ssm(value=RENAMED)), in_ssm()], {}, "ok"),
        (
            [
                from_store(in_ssm(value=RENAMED)),
                from_store(in_ssm(value=None), Standing.MAKES, changes_value=True),
            ],
            {},
            "unknown FIELDS_UNKNOWN",
        ),
        ([from_store(in_ssm(value=RENAMED), Standing.MAKES, has_other_keys=True)], {}, "unwritten"),
    ],
)
def test_an_entry_is_missing_only_if_the_user_or_the_store_says_so(parts, expectations, verdict):
    assert checked(*parts, SSM, reading("/shop/db", "password"), **expectations).verdicts == [verdict]


def test_a_secret_that_the_store_holds_no_value_for_is_not_ok():
    parts = in_manager(value=None), MANAGER, reading("shop/db")
    assert judge(graph_of(*parts)).unsettled() == {EntryName("secretsmanager", "shop/db", "eu-west-1")}
    assert judge(graph_of(in_manager(), *parts[1:])).unsettled() == set()
    assert checked(*parts, from_store(in_manager(value=None))).verdicts == ["broken NO_VALUE"]


def test_a_store_lacks_an_entry_only_for_those_who_read_that_store():
    """With two unknown SecretStores, one leads to SSM only if another of its names is there."""
    other = reading("/shop/gone", label="a/b").replace("name: main", "name: other")
    absent = from_store(in_ssm("/shop/gone"), Standing.ABSENT)
    assert checked(absent, other).verdicts == ["broken STORE_LACKS"]
    assert checked(absent, other, in_ssm(), reading("/shop/db")).verdicts == ["ok", "unwritten"]
    assert checked(
        absent, other, in_ssm(), reading("/shop/db"), reading("/shop/gone", label="c/d")
    ).verdicts == ["broken STORE_LACKS", "ok", "unwritten"]


def test_two_writers_of_one_value_are_pointed_out():
    assert len(list(with_two_writers(graph_of(in_ssm() | in_ssm(label="again"))))) == 1
    assert list(with_two_writers(graph_of(in_ssm() | in_ssm(label="other", region="us-east-1")))) == []


@pytest.mark.parametrize(
    ("name", "is_pointed_out"),
    [
        ("shop-prod-db", True),
        ("shop/prod/db-AbCdEf", True),
        ("shop/prod/bd", True),
        ("shop/prod/db2", False),
        ("shop/dev/db", False),
    ],
)
def test_a_name_that_is_nearly_an_unread_entrys_is_pointed_out(name, is_pointed_out):
    assert len(warnings(in_manager("shop/prod/db"), MANAGER, reading(name))) == is_pointed_out
    assert (
        warnings(in_manager("shop/prod/db"), MANAGER, reading(name), reading("shop/prod/db", label="a/b"))
        == []
    )


@pytest.mark.parametrize(
    ("made", "is_pointed_out"),
    [("billing/orders-database", True), ("shop/orders-database", False), ("billing/archive-bucket", False)],
)
def test_a_renaming_is_suggested_only_for_a_like_name_beside_the_user(made, is_pointed_out):
    assert len(warnings(reading("a", label=made), deployment(secret="orders-db"))) == is_pointed_out


@pytest.mark.parametrize(
    ("one", "other", "slip", "renaming"),
    [
        ("/shop/db", "shop_db", True, True),
        ("Shop-DB", "shop-db", True, True),
        ("orders", "ordres", True, True),
        ("orders", "odrres", False, False),
        ("api", "app", False, False),
        ("db-1", "db-2", False, False),
        ("shop-db", "shop-database", False, True),
        ("shop-db", "shop-redb-x", False, False),
        ("shop-db", "shop-mongodb", False, False),
        ("app-db", "web-database", False, False),
        ("db", "db", False, False),
    ],
)
def test_likeness(one, other, slip, renaming):
    assert (is_slip(one, other), is_renaming(one, other)) == (slip, renaming)


def test_the_closest_name_must_be_close():
    assert closest("passwd", ["host", "passwd", "PASSWORD"]) == "PASSWORD"
    assert closest("passwd", ["host"]) == ""


@pytest.mark.parametrize("key", ["password", "DB_HOST", "tls.crt", "accessKeyId", "oauth2-client", "sha256"])
def test_a_key_of_words_may_be_shown(key):
    assert reads_as_a_name(key)


@pytest.mark.parametrize(
    "key", ["", "9f2Kq7Lx0Zt4", "aBcDeFgHiJkL", "123456", "ada@example.com", "a_" * 40, "x" * 30 + "!"]
)
def test_any_other_key_may_be_a_secret(key):
    assert not reads_as_a_name(key)
