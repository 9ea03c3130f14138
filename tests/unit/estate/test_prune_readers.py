"""Whom a prune takes for a reader. A wrong "nobody" deletes an entry."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outpub.estate.judge import judge
from outpub.estate.origins import Doubt
from outpub.estate.readers import Readers
from outpub.model.links import EntryName
from tests.estate import external_secret, manifest, reading, secret_store
from tests.unit.estate.cases import (
    ACCOUNT,
    AZURE,
    GCP,
    MANAGER,
    OTHER_ACCOUNT,
    SSM,
    VAULT,
    graph_of,
    in_azure,
    in_gcp,
    in_manager,
    in_ssm,
    in_vault,
    is_spared,
    said_by,
)
from tests.unit.estate.test_kinds_that_read import agent, aws, static, task

PARAMETER = EntryName("ssm", "/shop/db", "eu-west-1", ACCOUNT)
IN_VAULT = EntryName("vault", "kv/shop/db", mount="kv")
UNHEARD_OF = secret_store({"unheard": {}})


def ssm(**more):
    return secret_store({"aws": {"service": "ParameterStore", **more}})


def find(path="", regexp=".*", **more):
    return external_secret({"dataFrom": [{"find": {"path": path, "name": {"regexp": regexp}, **more}}]})


@pytest.mark.parametrize(
    ("entry", "parts", "is_read"),
    [
        (PARAMETER, [SSM, reading("/shop/db")], True),
        (PARAMETER, [SSM, reading("/shop/db:3")], True),
        (PARAMETER, [SSM, reading("shop/db")], True),
        (PARAMETER, [SSM, reading("/shop/dbs")], False),
        (PARAMETER, [MANAGER, reading("/shop/db")], False),
        (PARAMETER, [ssm(region="us-east-1"), reading("/shop/db")], False),
        (PARAMETER, [ssm(role=f"arn:aws:iam::{OTHER_ACCOUNT}:role/a"), reading("/shop/db")], False),
        (PARAMETER, [ssm(role=f"arn:aws:iam::{ACCOUNT}:role/a"), reading("/shop/db")], True),
        # A SecretStore that is not seen, or not understood, may put anything before the name.
        (PARAMETER, [reading("db")], True),
        (PARAMETER, [UNHEARD_OF, reading("db")], True),
        (EntryName("gcp", "shop-db"), [reading("db")], True),
        (PARAMETER, [reading("b")], False),
        (PARAMETER, [SSM, reading("db")], False),
        (PARAMETER, [task("db")], False),
        (PARAMETER, [ssm(prefix="/shop/"), reading("db")], True),
        (PARAMETER, [ssm(prefix="/${team}/"), reading("db")], True),
        # Of several SecretStores with one name, each counts, however far away it lies.
        (PARAMETER, [MANAGER, said_by(SSM, "far/away.yaml"), reading("/shop/db")], True),
        (PARAMETER, [UNHEARD_OF, ssm(prefix="/sh"), reading("op/db")], True),
        (EntryName("gcp", "shop-db"), [GCP, ssm(prefix="${a}"), reading("SHOP-DB")], True),
        (PARAMETER, [SSM, reading("/${team}/DB")], True),
        (PARAMETER, [SSM, reading("{{ .Values.name }}")], True),
        (PARAMETER, [SSM, reading("/${team}/cache")], False),
        (PARAMETER, [MANAGER, reading("/${team}/db")], False),
        (PARAMETER, [reading("arn:aws:ssm:${region}:${account}:parameter/shop/db")], True),
        (
            EntryName("secretsmanager", "shop/db"),
            [reading("arn:aws:secretsmanager:${region}:1:secret:shop/db-AbCdEf")],
            True,
        ),
        (PARAMETER, [SSM, find("/shop")], True),
        (PARAMETER, [find("/shop")], True),
        (PARAMETER, [SSM, find("/sh")], False),
        (PARAMETER, [SSM, find(regexp="cache")], False),
        (PARAMETER, [SSM, find(regexp="(")], True),
        (PARAMETER, [SSM, find(regexp="${name}")], True),
        (PARAMETER, [SSM, find("/${team}")], True),
        (PARAMETER, [SSM, find("/other/${team}")], False),
        (PARAMETER, [ssm(prefix="/${team}"), find("/shop")], True),
        (PARAMETER, [SSM, find(tags={"a": "b"})], True),
        (PARAMETER, [MANAGER, find("/shop")], False),
        (PARAMETER, [ssm(region="us-east-1"), find("/shop")], False),
        (PARAMETER, [ssm(region="us-east-1"), SSM, find("/shop")], True),
        (PARAMETER, [{"data.aws_ssm_parameter.db": {"name": "/shop/db"}}], True),
        (PARAMETER, [{"data.aws_ssm_parameters_by_path.all": {"path": "/shop"}}], True),
        (
            PARAMETER,
            [{"data.aws_ssm_parameters_by_path.all": {"path": "/shop", "region": "us-east-1"}}],
            False,
        ),
        (PARAMETER, [manifest("Job", "a/b", "batch/v1", spec={"a": "<path:shop/db#x>"})], True),
        (IN_VAULT, [VAULT, reading("shop/db")], True),
        (IN_VAULT, [secret_store({"openBao": {"path": "kv"}}), reading("shop/db")], True),
        (IN_VAULT, [secret_store({"vault": {"path": "${mount}"}}), reading("shop/db")], True),
        (IN_VAULT, [secret_store({"vault": {"path": "other"}}), reading("shop/db")], False),
        (IN_VAULT, [reading("kv/data/${team}/db")], True),
        (IN_VAULT, [VAULT, find("shop")], True),
        (IN_VAULT, [secret_store({"vault": {"path": "other"}}), find("shop")], False),
        (IN_VAULT, [manifest("Job", "a/b", "batch/v1", spec={"a": "<path:shop/db#x>"})], True),
        (EntryName("azure", "Shop-DB"), [AZURE, reading("cert/shop-db")], True),
        # The file store stands in for any other.
        (EntryName("file", "shop/db"), [SSM, reading("/shop/db")], True),
        (EntryName("file", "shop/db"), [SSM, reading("/${team}/db")], True),
        (EntryName("file", "shop/db"), [SSM, find("/shop")], True),
    ],
)
def test_an_entry_is_spared_if_anything_may_mean_it(entry, parts, is_read):
    assert is_spared(entry, *parts) == is_read


@pytest.mark.parametrize(
    ("read", "is_needed"),
    [
        (None, True),
        ("tls", True),
        ("tls.ca", True),
        ("t*", True),
        ("${field}", True),
        ("host", False),
        ("tlsx", False),
    ],
)
def test_a_field_is_spared_if_its_reader_may_need_it(read, is_needed):
    assert is_spared(PARAMETER, SSM, reading("/shop/db", read), field="tls") == is_needed


@pytest.mark.parametrize("doubt", Doubt)
def test_a_doubtful_reader_counts(doubt):
    assert is_spared(PARAMETER, said_by(reading("/shop/db"), doubt=doubt))


def test_the_readers_of_every_environment_count():
    assert Readers([graph_of(reading("/other")), graph_of(reading("/shop/db"))]).of(PARAMETER)


WRITTEN = (
    in_ssm()
    | in_ssm("db", label="bare")
    | in_manager()
    | in_vault()
    | in_gcp("shop-db")
    | in_azure("Shop-DB")
)
STORES = [
    SSM,
    MANAGER,
    VAULT,
    GCP,
    AZURE,
    UNHEARD_OF,
    ssm(prefix="/shop/"),
    ssm(prefix="${a}"),
    secret_store({"vault": {}}),
]
STARTS = [
    "",
    "/",
    "kv/",
    "kv/data/",
    "secret/",
    "${a}",
    "/aws/reference/secretsmanager/",
    f"arn:aws:ssm:eu-west-1:{ACCOUNT}:parameter/",
    f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:",
]
MIDDLES = ["shop/db", "shop-db", "SHOP-DB", "db", "shop", "shop//db", "${a}/db", "shop/${a}"]
NAMES = st.tuples(*map(st.sampled_from, (STARTS, MIDDLES, ["", "", "", "/", ":1", "-AbCdEf"]))).map("".join)
READERS = st.one_of(
    st.builds(reading, NAMES, st.sampled_from([None, "password", "tls.ca"])),
    st.builds(find, NAMES, st.sampled_from([".*", "db$", "^shop"])),
    NAMES.map(lambda name: manifest("Job", "a/b", "batch/v1", spec={"a": f"<path:{name}#password>"})),
    NAMES.map(lambda name: {"data.aws_ssm_parameter.a": {"name": name}}),
    NAMES.map(lambda name: static(path=name)),
    NAMES.map(lambda name: agent(path=name)),
    NAMES.map(aws),
    NAMES.map(task),
)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(STORES), max_size=3), st.lists(READERS, min_size=2, max_size=6))
def test_a_prune_never_removes_what_links_shows_as_read_or_possibly_read(stores, readers):
    graph = graph_of(WRITTEN, *stores, *readers)
    judgement, index = judge(graph), Readers([graph])
    for finding in (each for each in judgement.findings if each.meaning):
        for writer in graph.writers.meant_by(finding.meaning):
            field = finding.need.key and finding.need.key.partition(".")[0]
            origins = [need.origin for need in index.of(writer.entry, field)]
            assert finding.need.origin in origins, (finding.need.place, writer.entry)
    assert all(index.of(writer.entry) for writer in judgement.read_writers())
