"""Which roots share a cluster, what they lend each other, and which cluster one was before a change."""

from dataclasses import replace

import pytest

from outpub.estate.environments import clusters_of, counterpart, stage_in
from outpub.estate.graph import Expectations
from outpub.estate.judge import judge
from outpub.estate.origins import Doubt, Environment
from tests.estate import deployment, reading, state_of
from tests.unit.estate.cases import MANAGER, SSM, Report, in_ssm, moments_of, said_by, secret

PROD, STAGING = Environment("prod", "production"), Environment("staging", "staging")
PROD_APPS, PLATFORM = Environment("apps", "prod"), Environment("platform")
EDGE = Environment("prod", "production", "edge")
API, DB, ENTRY = deployment(), secret("VALUE"), reading("/shop/db", "password")
OTHER = deployment(label="shop/web", secret="web")


def deployed(env, *texts):
    return said_by("".join(texts), env=env)


def unreached(file, text):
    return said_by(text, file, doubt=Doubt.UNREACHED)


def terraform(env=None):
    return [
        replace(each, origin=replace(each.origin, deployment=replace(each.origin.deployment, env=env)))
        for each in moments_of(state_of(in_ssm()))[0]
    ]


def clusters(*parts, **expectations):
    return clusters_of([fact for part in parts for fact in part], Expectations(**expectations))


def verdicts_on_billing(*parts, **expectations):
    found = (each for cluster in clusters(*parts, **expectations) for each in judge(cluster.graph).findings)
    return Report(each for each in found if each.need.origin.namespace == "billing").verdicts


@pytest.mark.parametrize(
    ("names", "stage"),
    [
        (["shop-PRD"], "production"),
        (["apps", "clusters/stg"], "staging"),
        (["prod-live"], "production"),
        (["prod-and-dev", "qa"], "qa"),
        (["products"], ""),
    ],
)
def test_a_name_tells_its_stage(names, stage):
    assert stage_in(*names) == stage


SERVING = {
    "another stage's Secret": ([deployed(PROD, API), deployed(STAGING, DB)], ["unwritten"]),
    "another root of the stage": ([deployed(PROD, API), deployed(PROD_APPS, DB)], ["ok"]),
    "the same beside another stage": (
        [deployed(PROD, API), deployed(PROD_APPS, DB), deployed(STAGING, OTHER)],
        ["ok"],
    ),
    "two stages with names of their own": (
        [deployed(Environment("a", "qa"), API), deployed(Environment("b", "uat"), DB)],
        ["unwritten"],
    ),
    "the entry of such a stage": (
        [deployed(Environment("a", "qa"), ENTRY), terraform(Environment("b", "blue"))],
        ["unwritten"],
    ),
    "another destination": ([deployed(PROD, API), deployed(EDGE, DB)], ["unwritten"]),
    "roots that deploy one object twice": (
        [deployed(PROD, API, OTHER), deployed(PROD_APPS, DB, OTHER)],
        ["unwritten"],
    ),
    "an object that only may be there twice": (
        [
            deployed(PROD, API, OTHER),
            deployed(PROD_APPS, DB),
            said_by(OTHER, env=PROD_APPS, doubt=Doubt.VARIABLE),
        ],
        ["ok"],
    ),
    "Terraform's object in two roots": (
        [deployed(PROD, API, OTHER), deployed(PROD_APPS, DB), said_by(OTHER, env=PROD_APPS, source="infra")],
        ["ok"],
    ),
    "a Secret of no environment": ([deployed(PROD, API), deployed(STAGING, OTHER), said_by(DB)], ["ok"]),
    "the same with one root": ([deployed(PROD, API), said_by(DB)], ["ok"]),
    "a need of no environment": ([said_by(API), deployed(PROD, DB), deployed(STAGING, OTHER)], ["ok"]),
    "an unreached file of another stage": (
        [deployed(PROD, API), deployed(STAGING, OTHER), unreached("staging/db.yaml", DB)],
        ["unwritten"],
    ),
    "an unreached file of this stage": (
        [deployed(PROD, API), deployed(STAGING, OTHER), unreached("prod/db.yaml", DB)],
        ["ok"],
    ),
    "an unreached file of no stage": (
        [deployed(PROD, API), deployed(STAGING, OTHER), unreached("db.yaml", DB)],
        ["ok"],
    ),
    "a named file, whatever its folder": (
        [deployed(PROD, API), deployed(STAGING, OTHER), said_by(DB, "staging/db.yaml")],
        ["ok"],
    ),
    "another stage's entry": ([deployed(PROD, ENTRY), terraform(STAGING)], ["unwritten"]),
    "an entry of no stage": ([deployed(PROD, ENTRY), terraform(PLATFORM)], ["ok"]),
    "an entry of the stage, read in another cluster": ([deployed(EDGE, ENTRY), terraform(PROD_APPS)], ["ok"]),
    "a shared root's Secret": ([deployed(PROD, API), deployed(PLATFORM, DB)], ["unwritten"]),
}
# The entry is in SSM, so it is unwritten only if the store that leads to Secrets Manager counts.
STORES = {
    "a shared root's": ([deployed(PROD, ENTRY), deployed(PLATFORM, MANAGER)], ["unwritten"]),
    "another stage's": ([deployed(PROD, ENTRY), deployed(STAGING, MANAGER)], ["ok"]),
    "a shared root's for another destination": (
        [deployed(PROD, ENTRY), deployed(replace(PLATFORM, cluster="edge"), MANAGER)],
        ["ok"],
    ),
    "one of two shared roots that are two clusters": (
        [deployed(PROD, ENTRY), deployed(PLATFORM, MANAGER), deployed(Environment("tools"), SSM)],
        ["ok"],
    ),
    "its own root's, with no destination": ([deployed(EDGE, ENTRY), deployed(PROD, MANAGER)], ["unwritten"]),
    "another root's, with no destination": ([deployed(EDGE, ENTRY), deployed(PROD_APPS, MANAGER)], ["ok"]),
    "its own root's, for another destination": (
        [deployed(EDGE, ENTRY), deployed(replace(EDGE, cluster="core"), MANAGER)],
        ["ok"],
    ),
}


@pytest.mark.parametrize(("parts", "verdicts"), SERVING.values(), ids=SERVING)
def test_what_serves_a_need(parts, verdicts):
    assert verdicts_on_billing(*parts) == verdicts


@pytest.mark.parametrize(("parts", "verdicts"), STORES.values(), ids=STORES)
def test_whose_secret_store_counts(parts, verdicts):
    assert verdicts_on_billing(*parts, terraform()) == verdicts


@pytest.mark.parametrize("env", [PROD, None])
@pytest.mark.parametrize("others", [[], [STAGING], [STAGING, PLATFORM]])
def test_what_the_user_expects_holds_in_every_cluster(env, others):
    parts = [deployed(env, ENTRY), *(deployed(each, OTHER) for each in others)]
    assert verdicts_on_billing(*parts, expect=("/shop/*",)) == ["broken EXPECTED"]


RENAMED = Environment("live", "production")


@pytest.mark.parametrize(
    ("earlier", "now", "env", "was"),
    [
        ({PROD: API, STAGING: API}, {STAGING: API, PROD: API}, STAGING, {STAGING}),
        ({PROD: API, EDGE: API}, {PROD: API, EDGE: API}, EDGE, {EDGE}),
        ({STAGING: API, PROD: API}, {STAGING: API, EDGE: OTHER}, EDGE, {PROD}),
        ({STAGING: API, PROD: API}, {STAGING: API, RENAMED: API}, RENAMED, {PROD}),
        ({PLATFORM: OTHER, PROD: API}, {STAGING: API, RENAMED: API}, RENAMED, {PROD}),
        ({STAGING: API, PROD: OTHER}, {STAGING: API, RENAMED: API}, RENAMED, set()),
        ({STAGING: API, PROD: API}, {STAGING: API, PROD: API, PLATFORM: API}, PLATFORM, set()),
    ],
    ids=["same", "same destination", "new destination", "renamed", "one of two gone", "unlike", "new"],
)
def test_a_cluster_is_compared_with_what_it_was(earlier, now, env, was):
    before, after = (clusters(*(deployed(*pair) for pair in each.items())) for each in (earlier, now))
    [cluster] = [each for each in after if env in each.environments]
    assert counterpart(cluster, before, after).environments == was
