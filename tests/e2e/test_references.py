"""Sources' options, references, derived entries, and the guards that keep consumers whole."""

from base64 import b64encode

import pytest

from tests.lab.product import CANARY, Secret, state
from tests.lab.project import EKS, HEAD

DERIVED = """\
secrets:
  apps/db:
    data:
      PASSWORD: rds.database.password
      FIRST: eks.subnets[0]
      ODD: eks.tags["odd.key"]
      SUBNETS: {from: eks.subnets, join: ","}
      PORT: {from: rds.database.port, as: db_port}
"""


def with_eks(options):
    return HEAD.replace("eks: eks.tfstate", f"eks: {{from: eks.tfstate, {options}}}")


def test_each_key_maps_to_one_whole_derived_entry(project):
    changes = {c["name"]: c for c in project.run(DERIVED, "apply", "--format", "json").json["changes"]}
    stored = project.stored()
    assert {key: (name, stored[name]) for key, name in project.remote_keys("apps_db").items()} == {
        "PASSWORD": ("prod/rds/database.password", CANARY),
        "FIRST": ("prod/eks/subnets.0", "subnet-b"),
        "ODD": ("prod/eks/tags.odd.key", "odd"),
        "SUBNETS": ("prod/eks/subnets.joined", "subnet-b,subnet-a"),
        "PORT": ("prod/rds/db_port", "5432"),
    }
    assert changes["prod/rds/db_port"]["sensitive"] and changes["prod/rds/db_port"]["after"] is None
    assert changes["prod/eks/subnets.0"]["consumers"] == ["apps/db"]


def test_publish_referenced_leaves_out_what_eso_does_not_fetch(project):
    project.run("publish: referenced\nsecrets: {a/b: {data: {A: rds.database.port, B: eks.token}}}")
    assert sorted(project.stored()) == ["prod/eks/token", "prod/rds/database.port"]


def test_base64_takes_the_outputs_place_and_eso_decodes_it(project):
    project.run("secrets: {a/b: {all: eks}}", head=with_eks("include: [cluster_*], base64: [cluster_*]"))
    assert project.stored()["prod/eks/cluster_name.base64"] == b64encode(b"prod-eks").decode()
    assert "prod/eks/cluster_name" not in project.stored()
    (item,) = project.manifest("a_b")["spec"]["data"]
    assert (item["secretKey"], item["remoteRef"]["decodingStrategy"]) == ("cluster_name", "Base64")


def test_outputs_can_be_excluded_renamed_and_made_sensitive(project):
    head = with_eks("exclude: [t*, subnets], rename: {role_arn: arn}, sensitive: [role_arn, clustr_name]")
    result = project.run("", "outputs", "--only", "eks", "--format", "json", head=head)
    assert {row["name"]: row["value"] for row in result.json} == {"arn": None, "cluster_name": None}
    assert "sensitive clustr_name matches no output of eks. Did you mean cluster_name?" in result.stderr


def test_environments_expand_in_keys_and_values_and_choose_blocks(project, outpub):
    head = """\
        version: 1
        environments: {dev: {team: a}, prod: {team: b, only_here: x}}
        sources: {eks: eks.tfstate}
        stores: {main: "file://store.json?scope=${env}/${team}"}
        out: out
        """
    project.config(
        """\
        secrets:
          ${team}/eks: {all: eks, template: {T: "$${team}"}}
          ${only_here}/eks: {all: eks, when: prod}
        """,
        head,
    )
    outpub("apply", "--env", "dev", "--var", "team=c")
    assert project.remote_keys("c_eks")["token"] == "dev/c/eks/token"
    assert project.manifest("c_eks")["spec"]["target"]["template"]["data"] == {"T": "${team}"}
    assert project.manifest("kustomization")["resources"] == ["c_eks.yaml"]
    assert "Did you mean prod?" in outpub("apply", "--env", "prd", code=1).stderr


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (
            "rds.endpiont",
            "outpub.yaml:8: a/b needs rds.endpiont, but rds has no such output. Did you mean endpoint?",
        ),
        ("eks.tags.taem", "eks.tags has no such member. Did you mean team?"),
        ("eks.subnets[2]", "eks.subnets is a list with no such item"),
        ("eks.cluster_name.x", "is not a map or a list"),
        ("rds.database.pasword", "rds.database has no such member. Check the reference."),
    ],
)
def test_a_missing_output_is_refused(project, reference, message):
    assert message in project.refused(f"secrets: {{a/b: {{data: {{A: '{reference}'}}}}}}")


def test_a_renamed_output_leaves_the_consumers_manifest_and_entry_alone(project):
    body = "secrets: {a/b: {data: {A: eks.role_arn}}}"
    project.run(body)
    project.outputs("eks", {"role_arn_v2": "x"}, serial=2)
    assert "Did you mean role_arn_v2?" in project.refused(body, "--prune")


def test_all_of_a_source_with_no_outputs_is_refused(project):
    project.outputs("eks", {})
    assert "needs the outputs of eks" in project.refused("secrets: {a/b: {all: eks}}")


def test_a_referenced_empty_string_is_missing_where_the_store_refuses_one(project):
    project.outputs("eks", {"blank": ""})
    head = HEAD.replace("file://store.json?scope=prod", "ssm://prod")
    result = project.run("secrets: {a/b: {data: {A: eks.blank}}}", "render", head=head, code=3)
    assert "it is empty, and SSM" in result.stderr


@pytest.mark.parametrize(
    ("body", "where"),
    [
        ("secrets: {a/b: {all: eks, annotations: {x: eks.token}}}", "an annotation"),
        ("secrets: {a/b: {all: eks, labels: {x: {from: rds.database.port}}}}", "a label"),
        ("argocd: {clusters: {in-cluster: {mode: merge, annotations: {x: eks.token}}}}", "an annotation"),
        ("argocd: {clusters: {a: {mode: create, server: eks.token}}}", "a cluster's server"),
        ("flux: {f/v: {kind: ConfigMap, data: {X: eks.token}}}", "a ConfigMap"),
        ("flux: {f/v: {kind: ConfigMap, all: eks}}", "a ConfigMap"),
        ("files: {v.yaml: {values: {x: rds.database.port}}}", "a values file"),
    ],
)
def test_a_sensitive_value_goes_nowhere_but_a_secrets_data(project, body, where):
    assert f"in {where}" in project.refused(body, "--adopt", "--allow-stale")


def test_a_files_diff_shows_new_values_and_nothing_that_the_file_held(project, outpub):
    outpub.write("hand.json", '{"apiKey": "hunter2", "y": "old"}')
    patch = "hand.json: {mode: patch, values: {y: eks.subnets}}"
    project.run("files: {v.yaml: {values: {x: eks.cluster_name, y: eks.role_arn}}}")
    project.outputs("eks", EKS | {"cluster_name": Secret("rotated")}, serial=2)
    result = project.run(
        f"files: {{v.yaml: {{values: {{y: eks.role_arn}}}}, {patch}}}", "plan", "--format", "json"
    )
    assert [(file["action"], file["diff"]) for file in result.json["files"]] == [
        ("update", []),
        ("update", ['+y: ["subnet-b","subnet-a"]']),
    ]


def test_a_manifests_diff_shows_no_value_that_leaves_it(project):
    project.run(
        'secrets: {a/b: {data: {A: eks.role_arn, T: {value: hunter2}, U: {value: "x\\nhunter3\\n"}}}}'
    )
    result = project.run(
        "secrets: {a/b: {data: {A: eks.role_arn, T: eks.token}}}", "plan", "--format", "json"
    )
    diff = [" ".join(line.split()) for line in result.json["files"][0]["diff"]]
    assert "- T: ..." in diff and "+ key: prod/eks/token" in diff
    assert "hunter" not in result.stdout


def test_an_excluded_name_that_matches_nothing_is_a_warning(project):
    result = project.run("", "plan", head=with_eks("exclude: [tokn, 'debug_*']"))
    assert "exclude tokn matches no output of eks. Did you mean token?" in result.stderr
    assert "debug_" not in result.stderr


def test_hand_written_manifests_are_not_dropped_from_a_sync_in_silence(project, outpub):
    body = "secrets: {a/b: {all: eks}}"
    outpub.write("out/mine.yaml", "kind: Namespace\napiVersion: v1\n")
    outpub.write("out/notes.yaml", "kind: notes\n")
    assert "leave out mine.yaml. Keep" in project.run(body).stderr
    outpub.write("out/kustomization.yaml", "resources: [mine.yaml]\n")
    assert "list that folder under this file's resources" in project.refused(body, code=1)


def test_a_glob_with_a_dot_matches_a_name_or_a_members_output(project):
    head = with_eks("rename: {role_arn: tls.key}, sensitive: [tls.key, tags.team, tagz.team]")
    result = project.run("", "outputs", "--only", "eks", "--format", "json", head=head)
    assert [row["name"] for row in result.json if row["sensitive"]] == ["tls.key", "tags", "token"]
    assert "tagz.team matches no output" in result.stderr
    assert "take whole outputs" in project.refused("", head=with_eks("exclude: [tags.team]"), code=1)


def test_an_entry_that_becomes_derived_is_marked_so(project, outpub):
    project.run("secrets: {a/b: {data: {A: eks.cluster_name}}}")
    project.outputs("eks", {"cluster": {"name": "prod-eks"}}, serial=2)
    project.run("secrets: {a/b: {data: {A: {from: eks.cluster.name, as: cluster_name}}}}")
    outpub("apply", "eks.tfstate", "--to", "file://store.json?scope=prod/eks", "--prune")
    assert project.stored()["prod/eks/cluster_name"] == "prod-eks"


def test_a_bundle_that_gains_a_lineage_warns_of_the_fields_that_come_with_it(project, outpub):
    to = ("--to", "file://store.json?scope=p&layout=bundle")
    outpub("apply", "-", *to, stdin=state({"theirs": "1"}, lineage=None))
    assert "takes all its fields" in outpub("apply", "eks.tfstate", *to).stderr


class TestExternalSources:
    HEAD = HEAD.replace("rds: rds.tfstate", "rds: {external: true}")
    BODY = "secrets: {a/b: {data: {A: rds.endpoint}}}"

    def test_are_referred_to_once_published_and_are_never_pruned_or_destroyed(self, project, outpub):
        assert "has no prod/rds/endpoint" in project.refused(self.BODY, head=self.HEAD)
        outpub("apply", "rds.tfstate", "--to", "file://store.json?scope=prod/rds")
        outpub("apply", "--prune")
        assert project.remote_keys("a_b") == {"A": "prod/rds/endpoint"}
        outpub("destroy", "--yes")
        assert sorted(project.stored()) == ["prod/rds/database", "prod/rds/endpoint"]

    def test_give_whole_outputs_only_and_all_sensitive(self, project):
        assert "nothing can be derived" in project.refused(
            self.BODY.replace("endpoint", "a.b"), head=self.HEAD, code=1
        )
        assert "count as sensitive" in project.refused(
            "files: {v.yaml: {values: {x: rds.a}}}", head=self.HEAD
        )


@pytest.mark.parametrize("layout", ["entries", "bundle"])
class TestPruning:
    @staticmethod
    def actions(result):
        return {
            c["output"].replace("-", "."): c["action"]
            for c in result.json["changes"]
            if c["action"] != "unchanged"
        }

    def test_waits_one_run_for_the_cluster_to_stop_reading_an_entry(self, project, layout):
        head = HEAD.replace("scope=prod", f"scope=prod&layout={layout}")
        project.run("secrets: {a/b: {data: {A: 'eks.subnets[0]', B: eks.token}}}", head=head)
        prune = ("secrets: {a/b: {data: {B: eks.token}}}", "apply", "--prune", "--format", "json")
        assert self.actions(project.run(*prune, head=head)) == {"subnets.0": "orphaned"}
        assert self.actions(project.run(*prune, head=head)) == {"subnets.0": "delete"}
        assert self.actions(project.run(*prune, head=head)) == {}

    def test_without_a_config_keeps_derived_entries(self, project, outpub, layout):
        project.run(DERIVED, head=HEAD.replace("scope=prod", f"scope=prod&layout={layout}"))
        project.outputs("eks", {k: v for k, v in EKS.items() if k != "token"}, serial=2)
        url = f"file://store.json?scope=prod/eks&layout={layout}"
        assert self.actions(outpub("apply", "eks.tfstate", "--to", url, "--prune", "--format", "json")) == {
            "token": "delete",
            **dict.fromkeys(["subnets.0", "subnets.joined", "tags.odd.key"], "orphaned"),
        }


def test_prune_keeps_what_a_hand_written_manifest_names_and_stops_at_one_it_cannot_read(project, outpub):
    project.run("")
    project.outputs("eks", {"cluster_name": "prod-eks"}, serial=2)
    outpub.write("out/team/theirs.yaml", "spec: {data: [{remoteRef: {key: eks/token}")
    assert "theirs.yaml:2: this is not valid YAML" in project.refused("", "--prune", code=1)
    outpub.write("out/team/theirs.yaml", "spec: {data: [{remoteRef: {key: eks/token}}]}")
    outpub("apply", "--prune")
    assert [name for name in project.stored() if "/eks/" in name] == [
        "prod/eks/cluster_name",
        "prod/eks/token",
    ]


def test_a_source_goes_to_its_stores_and_a_secret_reads_from_one_that_has_it(project, outpub):
    head = with_eks("stores: [second]").replace(
        "out:", "  second: {url: 'file://second.json', secretStore: two}\nout:"
    )
    project.config("secrets: {a/b: {all: eks}, a/c: {all: rds}}", head)
    outpub("apply", "--store", "main")
    assert not (project.folder / "second.json").exists()
    assert project.manifest("kustomization")["resources"] == ["a_c.yaml"]
    outpub("apply")
    assert project.manifest("a_b")["spec"]["secretStoreRef"]["name"] == "two"
    assert sorted(project.stored()) == ["prod/rds/database", "prod/rds/endpoint"]
    assert {"eks/token", "rds/endpoint"} < set(project.stored("second.json"))


def test_a_run_for_one_store_wants_the_same_entries_there_as_a_whole_run(project, outpub):
    project.run(DERIVED, head=HEAD.replace("out:", "  second: file://second.json\nout:"))
    outpub("plan", "--store", "second", "--prune", "--detailed-exitcode")


@pytest.mark.parametrize(
    "body",
    [
        "secrets: {a/b: {all: eks}}",
        "publish: referenced\nsecrets: {a/b: {data: {X: eks.x}}}\nfiles: {v.yaml: {values: {y: eks.y}}}",
    ],
)
def test_an_older_state_cannot_roll_back_a_file(project, outpub, body):
    project.outputs("eks", {"x": "1", "y": "new", "z": "1"}, serial=7)
    project.run(body)
    project.outputs("eks", {"x": "1", "y": "old" if "files" in body else "new"}, serial=5)
    assert "published from serial 7" in project.refused(body)
    outpub("apply", "--allow-stale")


def test_another_state_with_other_outputs_cannot_take_a_secrets_keys_away(project, outpub):
    body = "secrets: {a/b: {all: eks}}"
    project.run(body)
    outpub.write("eks.tfstate", state({"unrelated": "1"}))
    assert "a manifest would stop reading prod/eks/token" in project.refused(body)
    outpub("apply", "--adopt")
    assert list(project.remote_keys("a_b")) == ["unrelated"] and "prod/eks/token" in project.stored()
    outpub("apply", "--prune")


def test_with_publish_referenced_a_store_gets_only_what_is_read_from_it(project):
    body = "publish: referenced\nsecrets: {a/b: {data: {A: eks.token}}, a/c: {store: hub, data: {A: rds.endpoint}}}"
    project.run(body, head=HEAD.replace("out:", "  hub: file://hub.json\nout:"))
    assert (list(project.stored()), list(project.stored("hub.json"))) == (
        ["prod/eks/token"],
        ["rds/endpoint"],
    )


@pytest.mark.parametrize("glob", ["db_pasword*", "DB_Password", "db-password", "db_passwrod"])
def test_an_output_that_a_sensitive_glob_nearly_matches_is_not_stored_as_plain(outpub, glob):
    outputs = state({"db_password": CANARY, "db_host": "db.example"})
    said = outpub("apply", "-", "--to", "file://store.json", "--sensitive", glob, stdin=outputs)
    assert "db_password counts as sensitive" in said.stderr and "db_host = db.example" in said.stdout
