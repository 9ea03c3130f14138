"""The edges between broken, may be broken and fine: doubts, twins, and objects with several makers."""

from dataclasses import replace

import pytest

from outpub.estate.diff import changed
from outpub.estate.diff_entries import EntryChanges
from outpub.estate.facts import Copies, Need, Plain, Provides
from outpub.estate.graph import Graph, with_merged
from outpub.estate.judge import judge
from outpub.estate.origins import Deployment, Doubt, Environment, Location, Origin
from outpub.estate.places import Entries, ObjectName, OutputRef, Part, Target
from outpub.model.links import EntryName
from tests.estate import deployment, external_secret, manifest, reading, secret_store, state_of
from tests.unit.estate.cases import (
    ACCOUNT,
    MANAGER,
    OTHER_ACCOUNT,
    RENAMED,
    SSM,
    VAULT,
    Report,
    changing,
    checked,
    graph_of,
    in_manager,
    in_ssm,
    in_vault,
    is_spared,
    kube,
    moments_of,
    planned,
    pod,
    said_by,
    secret,
)
from tests.unit.estate.test_changes import EXTRACT, FIND, PASSWORD, UNNAMED, templated, with_actions
from tests.unit.estate.test_plain_links import applications, cluster, substituted, variables

UNREACHED, DEFAULTS, UNSURE = (
    {"doubt": each} for each in (Doubt.UNREACHED, Doubt.DEFAULT_VALUES, Doubt.MAY_NOT_EXIST)
)
ORIGIN = Origin("ExternalSecret", "billing", "db", Location("outpub.yaml"), Deployment(is_generated=True))


def doubted(resources, doubt=Doubt.MAY_NOT_EXIST):
    return [
        replace(each, origin=replace(each.origin, doubt=doubt)) for each in moments_of(state_of(resources))[0]
    ]


def open_ended(resources):
    return [replace(each, has_other_keys=True) for each in moments_of(state_of(resources))[0]]


def rewritten(key="/shop/db", rule=None, then=()):
    rule = rule or {"regexp": {"source": r"^(\w+)$", "target": "APP_$1"}}
    return external_secret({"dataFrom": [{"extract": {"key": key}, "rewrite": [rule]}, *then]})


def with_template(reader, text):
    return reader + f"  target: {{template: {{data: {{url: '{text}'}}}}}}\n"


def merging(key):
    return external_secret(
        f"{{target: {{name: db, creationPolicy: Merge}}, data: [{{secretKey: {key}, remoteRef: {{key: a}}}}]}}",
        "billing/more",
    )


def optional(text):
    return manifest("Job", "a/b", "batch/v1", spec={"a": text}).replace(
        "  name: b", "  name: b\n  annotations: {avp.kubernetes.io/remove-missing: 'true'}"
    )


def store_in(namespace, service):
    return manifest("SecretStore", f"{namespace}/main", spec={"provider": {"aws": {"service": service}}})


def settings(**destination):
    data = {"oidc.config": "clientSecret: $db:a\n"}
    return said_by(manifest("ConfigMap", "billing/argocd-cm", "v1", data=data), **destination)


THROUGH_OWN_STORE = PASSWORD.replace("ClusterSecretStore", "SecretStore")
GENERATOR = {"sourceRef": {"generatorRef": {"kind": "UUID", "name": "g"}}}
UUID = manifest("UUID", "billing/g", "generators.external-secrets.io/v1alpha1")
LITERAL = {
    "data": [{"secretKey": "a", "remoteRef": {"key": "a"}}],
    "target": {"template": {"templateFrom": [{"literal": "{{ .b }}"}]}},
}
CHECKS = {
    "own store": (
        [
            in_ssm(),
            store_in("shop", "SecretsManager"),
            store_in("billing", "ParameterStore"),
            THROUGH_OWN_STORE,
        ],
        ["ok"],
    ),
    "another's store": (
        [
            in_ssm(),
            store_in("billing", "SecretsManager"),
            store_in("shop", "ParameterStore"),
            THROUGH_OWN_STORE,
        ],
        ["unwritten"],
    ),
    "other kind elsewhere": ([in_ssm(), store_in("shop", "ParameterStore"), PASSWORD], ["ok"]),
    "variable and version": ([SSM, reading("/${a}/db", version="latest")], ["unknown NAME_HOLDS_VARIABLE"]),
    "optional field": ([in_ssm(), optional("<path:shop/db#absent>")], ["unwritten"]),
    "empty twin": (
        [moments_of(state_of(in_manager(value=None)), "a")[0], in_manager(), reading("shop/db", "absent")],
        ["broken NO_FIELD"],
    ),
    "two empty": (
        [in_manager(value=None) | in_manager(value=None, label="b"), reading("shop/db", "a")],
        ["unknown FIELDS_UNKNOWN"],
    ),
    "vault pattern": ([in_vault("shop/$(unknown)"), reading("shop/db")], ["unknown WRITER_IS_PATTERN"]),
    "vault pattern of any mount": (
        [in_vault("shop/db", mount="$(unknown)"), reading("shop/db")],
        ["unknown WRITER_IS_PATTERN"],
    ),
    "other vault pattern": ([in_vault("cart/$(unknown)"), reading("shop/db")], ["unwritten"]),
    "empty pattern": ([in_ssm("$(unknown)"), PASSWORD], ["unwritten"]),
    "doubted name": ([said_by(deployment(secret="No_name"), **DEFAULTS)], ["unknown IMPOSSIBLE_NAME"]),
    "unnamed elsewhere": ([secret("a", label="shop/d${a}b"), deployment()], ["unwritten"]),
    "unnamed unlike": ([secret("a", label="billing/sso-${a}"), deployment()], ["unwritten"]),
    "doubted source": ([doubted(variables("a")), substituted()], ["unknown NO_VARIABLE"]),
    "variable in git": (
        [manifest("ConfigMap", "flux/vars", "v1", data={"stage": "x"}), substituted()],
        ["ok"],
    ),
    "config map in git": (
        [manifest("ConfigMap", "billing/a", "v1"), pod("volumes: [{configMap: {name: a}}]")],
        [],
    ),
    "config map of terraform": ([variables(), pod("volumes: [{configMap: {name: vars}}]", "flux/a")], ["ok"]),
    "doubted label": ([secret("a"), settings(**DEFAULTS)], ["unknown NO_LABEL"]),
    "doubted labeller": ([said_by(secret("a"), **DEFAULTS), settings()], ["unknown NO_LABEL"]),
    "together": ([reading("a", label="db"), deployment("b", "api")], ["broken NO_KEY", "unwritten"]),
    "giver far away": (
        [said_by(secret("a") + deployment("VALUE"), unit="a"), said_by(reading("a"), unit="b")],
        ["unwritten"],
    ),
    "unreached giver": (
        [said_by(secret("a") + deployment("VALUE"), unit="a"), said_by(reading("a"), **UNREACHED)],
        ["broken NO_KEY", "unwritten"],
    ),
    "merger far away": (
        [said_by(reading("a") + deployment("b"), unit="a"), said_by(merging("b"), unit="b")],
        ["unwritten", "unwritten"],
    ),
    "search may find more": ([in_ssm(), FIND, deployment("any")], ["ok"]),
    "rewritten": ([in_ssm(), rewritten(), deployment("any")], ["broken NO_KEY", "ok"]),
    "rewritten by a template": (
        [in_ssm(), rewritten(rule={"transform": {"template": "x"}}), deployment("any")],
        ["ok"],
    ),
    "rewritten of open entry": ([open_ended(in_ssm()), rewritten(), deployment("any")], ["ok"]),
    "rewritten of doubted entry": ([doubted(in_ssm()), rewritten(), deployment("any")], ["ok"]),
    "unknown before known": (
        [in_ssm(), rewritten("/a", then=[{"extract": {"key": "/shop/db"}}]), deployment("any")],
        ["ok", "unwritten"],
    ),
    "unknown before generated": ([UUID, rewritten(then=[GENERATOR]), deployment("any")], ["unwritten"]),
    "extract of a variable": (
        [EXTRACT.replace("/shop/db", "/${a}/db"), deployment("any")],
        ["unknown NAME_HOLDS_VARIABLE"],
    ),
    "dots are no path": ([in_ssm(), EXTRACT, deployment("tls.ca")], ["broken NO_FIELD", "ok"]),
    "dots of a template are": ([in_ssm(), templated("{{ (fromJson .db).tls.ca }}")], ["ok", "ok"]),
    "literal template": ([external_secret(LITERAL)], ["broken TEMPLATE_LACKS_KEY", "unwritten"]),
    "doubted template": (
        [said_by(external_secret(LITERAL), **DEFAULTS)],
        ["unknown TEMPLATE_LACKS_KEY", "unwritten"],
    ),
    "doubted rewrite": (
        [in_ssm(), said_by(rewritten(rule={"regexp": {"source": "host", "target": "a/b"}}), **DEFAULTS)],
        ["ok", "unknown ILLEGAL_KEY"],
    ),
    "two users of a missing field": (
        [in_ssm(), EXTRACT, deployment("a"), deployment("a", "billing/b")],
        ["broken NO_FIELD", "ok"],
    ),
    "optional user first": ([in_ssm(), EXTRACT, deployment("a", optional=True)], ["ok"]),
    "unsure user of a broken read": (
        [in_ssm(), reading("/shop/db", "a"), said_by(deployment(), **UNSURE)],
        ["broken NO_FIELD"],
    ),
    "unreached user": (
        [in_ssm(), said_by(EXTRACT, env=Environment("a")), said_by(deployment("a"), **UNREACHED)],
        ["ok"],
    ),
    "deployed user": (
        [in_ssm(), said_by(EXTRACT + deployment("a"), env=Environment("a"))],
        ["broken NO_FIELD", "ok"],
    ),
    "optional key of an open secret": ([secret(), deployment(optional=True)], []),
    "template of an unwritten extract": ([with_template(EXTRACT, "{{ .a }}")], ["unwritten", "unwritten"]),
    "template of a broken extract": (
        [in_ssm(value="text"), with_template(EXTRACT, "{{ .a }}")],
        ["broken NOTHING_TO_EXTRACT"],
    ),
    "unreached user beside another": (
        [
            in_ssm(),
            said_by(EXTRACT + deployment("a", optional=True), env=Environment("a")),
            said_by(deployment("a", "billing/b"), **UNREACHED),
        ],
        ["ok"],
    ),
    "not a cluster": ([merging("a").replace("name: more", "name: a-merge"), applications()], ["unwritten"]),
    "config map is no cluster": (
        [{"kubernetes_config_map.a": next(iter(cluster().values()))}, applications()],
        [],
    ),
}


@pytest.mark.parametrize(("parts", "verdicts"), CHECKS.values(), ids=CHECKS)
def test_the_verdict(parts, verdicts):
    assert checked(*parts).verdicts == verdicts


def in_terraform(name, **metadata):
    return {
        "kubernetes_secret.db": {
            "metadata": [{"name": name, "namespace": "billing", **metadata}],
            "data": {"VALUE": "x"},
        }
    }


def overlays(**texts):
    return [fact for unit, text in texts.items() for fact in said_by(text, f"{unit}/all.yaml", unit)]


FOREIGN = secret_store({"doppler": {}})
USER, EVERY_KEY = deployment(), deployment(None)
WHOLE = secret("VALUE") + USER
CHANGES = {
    "doubted slip": (
        said_by(PASSWORD, **DEFAULTS),
        said_by(reading("/shop/db", "a"), **DEFAULTS),
        [in_ssm()],
        ["broken NO_FIELD"],
    ),
    "unsure slip": (
        said_by(PASSWORD, **UNSURE),
        said_by(reading("/shop/db", "a"), **UNSURE),
        [in_ssm()],
        ["risk NO_FIELD"],
    ),
    "new doubted slip": ("", said_by(reading("/shop/db", "a"), **DEFAULTS), [in_ssm()], ["risk NO_FIELD"]),
    "new variable": ("", reading("/${a}/db"), [], []),
    "new optional": ("", optional("<path:shop/other#a>"), [], []),
    "new field of an open entry": ("", reading("/shop/db", "a"), [open_ended(in_ssm())], []),
    "new search": ("", FIND, [], ["risk NEW_AND_UNMET"]),
    "one more user of what was unwritten": (USER, USER + deployment(label="billing/b"), [], []),
    "repointed beside an unnamed entry": (
        PASSWORD,
        reading("/shop/new"),
        [in_ssm(), UNNAMED],
        ["risk REPOINTED"],
    ),
    "repointed at what others need": (
        USER,
        deployment(secret="sso"),
        [secret("VALUE"), deployment(label="billing/b", secret="sso")],
        ["risk REPOINTED"],
    ),
    "repointed config map": (
        *(pod(f"volumes: [{{configMap: {{name: {name}}}}}]", "flux/a") for name in ("vars", "b")),
        [kube("v1", "ConfigMap", "flux/vars", "data: {a: b}")],
        ["risk REPOINTED"],
    ),
    "another slip": (reading("/shop/db", "a"), reading("/shop/db", "a", "billing/b"), [in_ssm()], []),
    "a different slip": (
        reading("/shop/db", "a"),
        reading("/shop/db", "a", "billing/b", version="latest"),
        [SSM, in_ssm()],
        ["broken IMPOSSIBLE_VERSION"],
    ),
    "another field of what is unwritten": (reading("a", "b"), reading("a", "c"), [], ["risk NEW_AND_UNMET"]),
    "another key for the same field": (reading("a", "b"), reading("a", "b").replace("VALUE", "B"), [], []),
    "new in a foreign store": ("", reading("a"), [FOREIGN], []),
    "repointed in a foreign store": (reading("a"), reading("b"), [FOREIGN], ["risk NEW_AND_UNMET"]),
    "new user of an unseen config map": ("", pod("volumes: [{configMap: {name: a}}]"), [], []),
    "unwritten becomes doubtfully wrong": (
        {},
        in_ssm(),
        [said_by(reading("/shop/db", "a"), **DEFAULTS)],
        ["risk NO_FIELD"],
    ),
    "unwritten becomes unknown": ({}, in_ssm(value=None), [PASSWORD], []),
    "store moves to what is written too": (
        VAULT,
        VAULT.replace("path: kv", "path: b"),
        [in_vault(), in_vault(label="b", mount="b"), reading("shop/db")],
        [],
    ),
    "store is added": ("", SSM, [in_ssm(), PASSWORD], []),
    "store moves what was unwritten": (
        VAULT,
        VAULT.replace("path: kv", "path: b"),
        [reading("a")],
        ["risk OTHER_HOME"],
    ),
    "optional reader": (in_ssm(), {}, [optional("<path:shop/db#host>")], []),
    "pattern goes": (in_ssm("/shop/$(unknown)"), {}, [PASSWORD], ["risk MAY_MEAN_REMOVED"]),
    "pattern stays": (in_ssm("/shop/$(unknown)"), in_ssm("/shop/$(unknown)"), [PASSWORD], []),
    "made from a prefix": (
        in_manager(),
        {"aws_secretsmanager_secret.db": {"name_prefix": "a-"}},
        [MANAGER, reading("shop/db")],
        ["broken ENTRY_RENAMED"],
    ),
    "renamed to a variable": (in_ssm(), in_ssm("$(unknown)"), [PASSWORD], ["risk RENAMED_TO_UNKNOWN"]),
    "doubted entry goes": (doubted(in_ssm()), [], [PASSWORD], ["risk ENTRY_REMOVED"]),
    "doubted field goes": (
        doubted(in_ssm()),
        doubted(in_ssm(value=RENAMED)),
        [PASSWORD],
        ["risk FIELD_REMOVED"],
    ),
    "secret renamed": (in_terraform("db"), in_terraform("other"), [USER], ["broken OBJECT_REMOVED"]),
    "secret renamed to a variable": (
        in_terraform("db"),
        in_terraform("$(unknown)"),
        [USER],
        ["risk OBJECT_REMOVED"],
    ),
    "secret may be another's": (
        secret("VALUE"),
        secret("VALUE", label="billing/d${a}b"),
        [USER],
        ["risk OBJECT_REMOVED"],
    ),
    "another is unnamed": (
        secret("VALUE"),
        "",
        [USER, secret("a", label="billing/${a}")],
        ["broken OBJECT_REMOVED"],
    ),
    "doubted secret goes": (said_by(reading("a"), **UNSURE), [], [USER], ["risk OBJECT_REMOVED"]),
    "secret left out": (
        secret("VALUE"),
        said_by(secret("VALUE"), **UNREACHED),
        [USER],
        ["broken OBJECT_REMOVED"],
    ),
    "all unreached": (said_by(WHOLE, **UNREACHED), said_by(USER, **UNREACHED), [], ["risk OBJECT_REMOVED"]),
    "secret becomes open": (secret("VALUE"), secret(), [USER], ["risk KEYS_NO_LONGER_KNOWN"]),
    "rewritten field goes": (
        in_ssm(),
        in_ssm(value=RENAMED),
        [rewritten(), deployment("APP_password")],
        ["broken FIELD_REMOVED"],
    ),
    "for an unsure user": (
        in_ssm(),
        in_ssm(value=RENAMED),
        [rewritten(), said_by(deployment("APP_password"), **UNSURE)],
        ["risk FIELD_REMOVED"],
    ),
    "beside unknown keys": (
        in_ssm(),
        in_ssm(value=RENAMED),
        [rewritten(then=[{"extract": {"key": "/a"}}]), deployment("APP_password")],
        ["risk FIELD_REMOVED"],
    ),
    "unsure user of every key": (
        in_ssm(),
        in_ssm(value=RENAMED),
        [EXTRACT, said_by(EVERY_KEY, **UNSURE)],
        ["risk FIELD_TAKEN_FROM_WORKLOAD"],
    ),
    "entry of every key goes": (in_ssm(), {}, [EXTRACT, EVERY_KEY], ["broken ENTRY_REMOVED"]),
    "every key in git": (
        secret("a", "b"),
        secret("a"),
        [deployment("a", "billing/b"), EVERY_KEY],
        ["risk KEY_TAKEN_FROM_WORKLOAD"],
    ),
    "every key of an open secret": (secret("a"), secret(), [EVERY_KEY], []),
    "every key of a config map in git": (
        *(manifest("ConfigMap", "billing/a", "v1", data={key: "x"}) for key in "ab"),
        [pod("volumes: [{configMap: {name: a}}]")],
        [],
    ),
    "two users of every key": (
        in_ssm(),
        in_ssm(value=RENAMED),
        [EXTRACT, EVERY_KEY, deployment(None, "billing/b")],
        ["broken FIELD_TAKEN_FROM_WORKLOAD"],
    ),
    "one overlay loses its secret": (
        overlays(a=WHOLE, b=WHOLE),
        overlays(a=USER, b=WHOLE),
        [],
        ["broken OBJECT_REMOVED"],
    ),
    "the other does": (overlays(a=WHOLE, b=WHOLE), overlays(a=WHOLE, b=USER), [], ["broken OBJECT_REMOVED"]),
    "one overlay loses a key": (
        overlays(a=WHOLE, b=WHOLE),
        overlays(a=secret("a") + USER, b=WHOLE),
        [],
        ["broken KEY_REMOVED"],
    ),
    "overlays stay": (overlays(a=WHOLE, b=WHOLE), overlays(a=WHOLE, b=WHOLE), [], []),
    "secret moves to a third": (
        overlays(a=WHOLE, b=WHOLE),
        overlays(a=USER, b=WHOLE, c=secret("VALUE")),
        [],
        [],
    ),
    "one more overlay with a slip": (
        overlays(a=secret("a") + USER),
        overlays(a=secret("a") + USER, b=secret("a") + USER),
        [],
        [],
    ),
}


@pytest.mark.parametrize(("before", "after", "unchanged", "changes"), CHANGES.values(), ids=CHANGES)
def test_the_change(before, after, unchanged, changes):
    assert changing(before, after, *unchanged).changes == changes


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        (WHOLE, USER, "db"),
        (WHOLE, USER, "billing/db"),
        ("", USER, "db"),
        ("", USER, "billing/db"),
        ("", reading("shop/db") + VAULT, "shop/db"),
        ("", reading("shop/db") + VAULT, "kv/shop/db"),
    ],
)
def test_what_is_listed_as_made_elsewhere_may_be_missing(before, after, name):
    assert changing(before, after).changes != []
    assert changing(before, after, elsewhere=(name,)).changes == []


@pytest.mark.parametrize(
    ("doubt", "env", "is_new"),
    [(None, None, False), (Doubt.UNREACHED, None, False), (None, Environment("b"), True)],
)
def test_a_slip_that_another_cluster_had_is_not_new_in_what_no_root_deploys(doubt, env, is_new):
    slip = reading("/shop/db", "absent")
    other, now = (
        judge(graph_of(in_ssm(), slip)),
        judge(graph_of(in_ssm(), said_by(slip, doubt=doubt, env=env))),
    )
    assert bool(Report(changed(judge(graph_of(in_ssm())), now, [other])).changes) == is_new


def test_a_lost_value_is_not_certain_if_the_name_may_mean_another_stores_entry():
    plan = with_actions(in_vault(), in_vault(), ["create", "delete"])
    assert planned(plan, in_manager(), reading("shop/db")).changes == ["risk VALUE_LOST"]


def test_a_lost_entry_is_one_link_and_its_mention_is_spared_but_not_shown():
    assert changing(in_ssm(), {}, with_template(EXTRACT, "{{ .host }}")).verdicts == ["broken ENTRY_REMOVED"]
    mention = manifest("SSMSecret", "a/b", "acme.io/v1", spec={"path": "/shop/db"})
    assert checked(in_ssm(), mention).verdicts == []
    assert len(judge(graph_of(in_ssm(), mention)).read_writers()) == 1
    assert changing(in_ssm(), {}, mention).changes == ["risk ENTRY_REMOVED"]


def test_only_what_a_plan_removes_counts_as_removed():
    kept = in_ssm("/shop/kept", label="kept")
    [gone] = EntryChanges(graph_of(in_ssm() | kept), graph_of(kept)).removed()
    assert gone.entry.name == "/shop/db"


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        ({}, "ok"),
        ({"lack": "it is gone."}, "broken OUTPUT_LACKING"),
        ({"is_read": False}, "unknown SOURCE_UNREAD"),
        ({"is_settled": False}, "unwritten"),
    ],
)
def test_the_planner_says_whether_an_output_can_be_filled(output, verdict):
    entry = Entries("/shop/db", (Target(EntryName("ssm", "/shop/db")),))
    need = Need(ORIGIN, ORIGIN.location, OutputRef("rds", "rds.password", entry, **output))
    assert checked([need]).verdicts == [verdict]


def test_what_a_config_merges_into_a_cluster_secret_is_needed_like_any_annotation():
    def merged(*keys):
        plain = Plain(annotations=dict.fromkeys(keys, "x"))
        templates = {(Part.ANNOTATIONS, key): () for key in keys}
        return [
            Copies(
                replace(ORIGIN, name="prod-merge"),
                "Secret",
                "prod",
                ("argocd",),
                (),
                templates,
                is_merged=True,
                plain=plain,
            )
        ]

    assert changing(merged("zone"), merged("role"), applications()).changes == ["broken KEY_REMOVED"]
    assert checked(merged("role"), applications()).verdicts == []


def test_merged_labels_and_annotations_join_those_of_the_maker():
    name = ObjectName("Secret", "argocd", "prod")
    maker = Provides(ORIGIN, name, {}, plain=Plain({"a": "1"}, {"b": "1"}, {"name": "prod"}))
    merger = Provides(ORIGIN, name, {}, plain=Plain({"c": "2"}, {"b": "2"}), is_merged=True)
    assert [each.plain for each in with_merged([merger, maker])] == [
        Plain({"a": "1", "c": "2"}, {"b": "2"}, {"name": "prod"})
    ]
    assert [each.plain.is_whole for each in with_merged([merger, merger])] == [False]


def test_borrowed_facts_serve_needs_and_are_not_judged():
    graph = Graph(
        said_by(USER),
        [*said_by(secret("VALUE") + reading("a", label="a/b")), *moments_of(state_of(in_ssm()))[0]],
    )
    assert (Report(judge(graph).findings).verdicts, len(graph.writers.all)) == (["ok"], 1)


@pytest.mark.parametrize(("account", "is_read"), [(ACCOUNT, True), (OTHER_ACCOUNT, False)])
def test_a_search_by_a_data_block_stays_in_its_account(account, is_read):
    block = {"path": "/shop", "arn": f"arn:aws:ssm:eu-west-1:{account}:parameter/shop"}
    assert (
        is_spared(EntryName("ssm", "/shop/db", None, ACCOUNT), {"data.aws_ssm_parameters_by_path.a": block})
        == is_read
    )


@pytest.mark.parametrize(
    ("entry", "parts", "is_read"),
    [
        (EntryName("ssm", "/a[1]/db"), [reading("/a[1]/${name}")], True),
        (EntryName("ssm", "/shop/db"), [MANAGER, FIND.replace("/shop", "/${team}")], False),
        (
            EntryName("vault", "kv/a/shop/db", mount="kv"),
            [manifest("Job", "a/b", "batch/v1", spec={"a": "<path:shop/db#x>"})],
            False,
        ),
    ],
)
def test_a_prune_tells_like_names_apart(entry, parts, is_read):
    assert is_spared(entry, *parts) == is_read
