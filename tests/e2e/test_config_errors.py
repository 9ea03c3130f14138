"""A wrong config gets its line, the cause and the remedy, and nothing is written."""
# ruff: noqa: E501 - each case keeps its input and its message on one line

import pytest

from tests.lab.product import CANARY
from tests.lab.project import HEAD

# The body starts at line 8.
MISTAKES = {
    "secrest: {}": "outpub.yaml:8: the config has no key secrest. Did you mean secrets?",
    "secrets:\n  a/b:\n    dta: {}": 'outpub.yaml:10: secrets.a/b has no key dta. Did you mean data?',
    "secrets:\n  a/b: {data: {A: eks.token}}\n  a/b: {all: eks}": "outpub.yaml:10: the key a/b is repeated",
    "secrets:\n\ta/b: {}": "outpub.yaml:9: this is not valid YAML. Indent with spaces, not tabs.",
    "secrets:\n\xa0\xa0a/b: {}": "outpub.yaml:9: this key holds a no-break space",
    "publish:\xa0all\neso: {}": "no-break",
    "```": "Remove the Markdown fence",
    "files:\n  *: {}": "Quote a key that starts with *",
    'files: {"C:\\Users\\v.yaml": {}}': "starts an escape",
    "secrets: {a/b: {data: {A: eks.subnets[0]}}}": "quote a value that holds",
    "argocd: {out: gitops\\hub}": "outpub.yaml:8: argocd.out: the path holds a backslash",
    "secrets: [a]": "outpub.yaml:8: secrets must be a mapping",
    "publish: some": "publish must be all or referenced",
    "secrets: {a/b: {data: {A: ekss.token}}}": "there is no source ekss. Did you mean eks?",
    "secrets: {a/b: {data: {A: token}}}": "a reference is SOURCE.OUTPUT",
    f"secrets: {{a/b: {{data: {{A: {CANARY}}}}}}}": "For fixed text, write {value: TEXT}",
    "secrets: {a/b: {data: {A: 'eks.tags[x]'}}}": "at character 9",
    "secrets: {a/b: {data: {A: {form: eks.token}}}}": "Did you mean from?",
    "secrets: {a/b: {data: {A: {from: eks.token, join: ','}}}}": "join needs a list",
    "secrets: {a/b: {data: {A: '${nope}.x'}}}": "outpub.yaml:8: the variable nope is not set",
    "secrets: {a/B_: {all: eks}}": "'B_' is not a Kubernetes name",
    "secrets: {a.b/c: {all: eks}}": "'a.b' is not a namespace's name",
    "secrets: {a/b: {data: {'A B': eks.token}}}": "'A B' cannot be a Secret's key",
    "secrets: {a/b: {all: eks, store: mian}}": "there is no store mian. Did you mean main?",
    "secrets: {a/b: {all: eks, when: [prod]}}": "there is no environment prod",
    "secrets: {a/b: {data: {A: {value: x}}}}": "it refers to no output",
    "secrets: {a/b: {data: {HOST: rds.endpoint}, template: {U: '{{ .HOTS }}'}}}": "uses .HOTS, which is not a reference under data. Did you mean HOST?",
    "secrets: {a/b: {all: eks, template: {U: '{{ .gone }}'}}}": "uses .gone",
    "secrets: {a/b: {type: kubernetes.io/tls, data: {tls.crt: eks.token}}}": "Secret with no tls.key",
    "secrets: {a/b: {type: kubernetes.io/basic-auth, all: eks}}": "with no username or password",
    "secrets: {a/b: {all: eks, type: bootstrap.kubernetes.io/token}}": "ESO refuses",
    "secrets: {a/b: {all: eks, labels: {role: eks.role_arn}}}": "the label role can hold only",
    "secrets: {argocd/argocd-secret: {all: eks}}": "would wipe Argo CD's own keys",
    "secrets: {argocd/argocd-secret: {all: eks, creationPolicy: Orphan}}": "would wipe Argo CD's own keys",
    "argocd: {secret: {data: {server.secretkey: eks.token}}}": "Argo CD writes the key server.secretkey itself",
    "argocd: {secret: {data: {accounts.ci.tokens: eks.token}}}": "Argo CD writes the key accounts.ci.tokens",
    "argocd: {clusters: {a: {annotations: {x: eks.role_arn}}}}": "argocd.clusters.a needs the key mode",
    "argocd: {clusters: {a: {mode: create, annotations: {x: eks.role_arn}}}}": "needs its server",
    "argocd: {clusters: {a: {mode: merge, server: 'https://x', annotations: {x: eks.role_arn}}}}": "leaves server and config",
    "argocd: {clusters: {in-cluster: {mode: create, config: {bearerToken: abc}}}}": "would be committed",
    "argocd: {repositories: {r: {data: {url: 'https://x', password: abc}}}}": "would be committed",
    "argocd: {repositories: {r: {data: {url: 'https://u:abc@x', username: eks.role_arn}}}}": "url holds a password",
    "argocd: {repositories: {r: {data: {password: eks.token}}}}": "Add url",
    "secrets: {argocd/a: {all: eks}}\nargocd: {clusters: {a: {mode: merge, annotations: {x: eks.role_arn}}}}": "both write the Secret a",
    "flux: {f/v: {data: {cluster-name: eks.cluster_name}}}": "Flux fails the whole build",
    "files: {v.txt: {values: {a: eks.role_arn}}}": "YAML or JSON",
    "files: {v.yaml: {values: {'a[1]': eks.role_arn}}}": "would leave a gap",
    "files: {v.yaml: {mode: patch, values: {a: eks.role_arn}}}": "mode patch needs the file to exist",
    "files: {out/kustomization.yaml: {values: {a: eks.role_arn}}}": "would both write out/kustomization.yaml",
    "eso: {version: latest}": "give the version of the cluster's ESO",
    "eso: {refreshInterval: 1 hour}": "give a time such as 1h",
    "eso: {version: '2.7'}\nsecrets: {a/b: {all: eks, creationPolicy: CreateOrMerge}}": "needs ESO 2.8",
    "secrets: {a/b: {data: {A: {from: eks.subnets, join: ','}, B: {from: eks.subnets, join: ';'}}}}": "would both be the entry prod/eks/subnets.joined",
    "secrets: {a/b: {data: {A: {from: 'eks.subnets[0]', as: token}}}}": "would both be the entry prod/eks/token",
    "---\nversion: 1": "outpub.yaml:9: a second document",
}  # fmt: skip


@pytest.mark.parametrize(("body", "message"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_explained(project, body, message):
    assert message in project.refused(body, code=1)


HEADS = {
    "": "it is empty",
    "sources: {a: a.tfstate}": "Add version: 1",
    "version: 2\nsources: {}": "reads version: 1 only",
    "version: 1\nsources: {a.b: x}": "letters, digits, - and _",
    "version: 1\nsources: {a: {from: x, external: true}}": "exactly one of from, terragrunt and external",
    "version: 1\nsources: {a: {terragrunt: live}}": "has one * in its name",
    "version: 1\nsources: {a: '-', b: '-'}": "only one source can come from stdin",
    "version: 1\nsources: {a: nowhere.tfstate}": "source a: nowhere.tfstate",
    "version: 1\nsources: {a: x}\nstores: {s: 'sssm://prod'}": "outpub.yaml:3: stores.s: there is no sssm:// store. Did you mean ssm?",
    "version: 1\nsources: {a: x}\nstores: {s: 'ssm://prod?regoin=x'}": "Did you mean region?",
    "version: 1\nsources: {a: x}\nstores: {s: 'ssm://prod//eks'}": "empty, . or .. part",
    f"version: 1\nsources: {{a: x}}\nstores: {{s: 'vault://secret/a?token={CANARY}'}}": "holds a credential",
    "version: 1\nsources: {eks: eks.tfstate}\nsecrets: {a/b: {all: eks}}": "ESO needs a store",
    "version: 1\nenvironments: {dev: , prod: }\nsources: {}": "Choose one with --env: dev, prod",
    "version: 1\nsources: &a {x: *a}": "the aliases here expand too far",
}  # fmt: skip


@pytest.mark.parametrize(("head", "message"), HEADS.items(), ids=range(len(HEADS)))
def test_a_wrong_source_or_store_is_explained(project, head, message):
    assert message in project.refused("", head=head, code=1)


def test_all_problems_are_reported_at_once(project):
    body = "secrets:\n  a/b: {data: {A: nope.x}}\n  a/C: {all: eks}\n  a/d: {all: nope}\n"
    lines = project.run(body, "validate", code=1).stderr.splitlines()
    assert sorted(line.split(":")[2] for line in lines) == ["10", "11", "9"]


@pytest.mark.parametrize("creation", ["Owner", "Orphan", "Merge", "CreateOrMerge", "None"])
@pytest.mark.parametrize("deletion", ["Retain", "Merge", "Delete"])
def test_only_the_policy_pairs_that_eso_can_carry_out_are_valid(project, creation, deletion):
    rejected = (deletion == "Delete" and creation != "Owner") or (creation, deletion) == ("None", "Merge")
    body = f"secrets: {{a/b: {{all: eks, creationPolicy: {creation}, deletionPolicy: {deletion}}}}}"
    assert ("ESO rejects" in project.run(body, "validate", code=int(rejected)).stderr) == rejected


def test_validate_needs_no_state_and_checks_every_environment(project):
    head = """\
        version: 1
        environments: {dev: {name: ok}, prod: {name: NOT_OK}}
        sources: {"*": {terragrunt: nowhere}, eks: "s3://bucket/key"}
        stores: {main: "ssm://${env}"}
        """
    body = 'secrets: {"apps/${name}": {data: {A: any-unit.x}}}'
    assert "valid" in project.run(body, "validate", "--env", "dev", head=head).stdout
    assert "NOT_OK" in project.run(body, "validate", head=head, code=1).stderr


BODY = "# Équipe\nsecrets:\n  no/012: {data: {on: eks.cluster_name, 1e3: {value: é}}}\n"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a bom": lambda text: text.encode("utf-16-be"),
    "no last line break": lambda text: text.rstrip().encode(),
    "document markers": lambda text: f"---\n{text}---\n".encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_config_means_the_same_however_it_was_saved(project, outpub, save):
    project.run(BODY, "render")
    manifest = project.manifest("no_012")
    assert (manifest["metadata"]["namespace"], manifest["metadata"]["name"]) == ("no", "012")
    assert manifest["spec"]["data"][0]["secretKey"] == "on"
    assert manifest["spec"]["target"]["template"]["data"] == {"1e3": "é"}
    outpub.write("outpub.yaml", save(HEAD + BODY))
    outpub("render", "--check")


def test_a_value_in_a_legacy_encoding_is_refused_by_its_line(project, outpub):
    outpub.write("outpub.yaml", (HEAD + BODY).encode("cp1252"))
    assert "outpub.yaml:10: this is not UTF-8" in outpub("validate", code=1).stderr


def test_paths_start_at_the_config_and_may_hold_spaces_and_accents(project, outpub):
    outpub.write("mon dépôt/état final.tfstate", project.text("eks.tfstate"))
    head = HEAD.replace("eks.tfstate", "état final.tfstate").replace("rds.tfstate", "../rds.tfstate")
    outpub.write("mon dépôt/outpub.yaml", head + "secrets: {a/b: {all: eks}}")
    outpub("apply", "-c", "mon dépôt/outpub.yaml")
    assert project.stored("mon dépôt/store.json")["prod/eks/cluster_name"] == "prod-eks"
    outpub("render", "-c", project.folder / "mon dépôt/outpub.yaml", "--check")


def test_a_tilde_is_the_home_folder(project, outpub):
    project.config(
        "files: {~/v.yaml: {values: {a: eks.cluster_name}}}", HEAD.replace("eks.tfstate", "~/eks.tfstate")
    )
    outpub.write("home/eks.tfstate", project.text("eks.tfstate"))
    outpub("render", env={"HOME": str(project.folder / "home")})
    assert "prod-eks" in project.text("home/v.yaml")
