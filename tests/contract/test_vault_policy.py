"""The generated policies, enforced by a real Vault, and what ESO is told."""

from base64 import b64decode
from dataclasses import replace

import pytest
import requests
import yaml

from tests.lab.front import self_signed
from tests.lab.product import Secret, state
from tests.lab.vaults import add_policy, generated_policy, token_with

OUTPUTS = {"host": "db", "password": Secret()}


def status(target, env, method, kind, name):
    """What Vault answers the token. `kind` is data or metadata, which KV 1 does not tell apart."""
    backend = target.backend
    url = f"{backend.server.url}/v1/{backend.mount}/{f'{kind}/' if backend.kv == 2 else ''}{name}"
    body = {"data": {"value": "x"}} if method == "POST" else None
    return requests.request(method, url, json=body, headers={"X-Vault-Token": env["VAULT_TOKEN"]}).status_code


def publish_prune_and_destroy(target, env):
    target.apply(OUTPUTS, env=env)
    target.apply({"host": "new"}, "--prune", serial=2, env=env)
    assert target.held() == {"host": "new"}
    target.destroy(env=env)
    assert target.dump() == {}


def test_the_writer_can_do_its_whole_job_and_nothing_outside_its_scope(kv, layout):
    target = replace(kv, layout=layout)
    writer = token_with(kv.backend, generated_policy(target, "writer"))
    denied = set()

    def record(request, handler):
        reply = handler(request)
        if reply.status == 403:
            denied.add(request.path.partition("?")[0].rstrip("/").rpartition("/")[2])
        return reply

    kv.backend.front.fault = record
    publish_prune_and_destroy(target, writer)
    parent = kv.scope.rpartition("/")[0]
    assert denied == {parent}  # where a run that changes a value looks for exact entries

    for name in (
        parent,
        f"{parent}/rds/host",
        f"{kv.scope}2",
        f"{kv.scope}2/host",
        f"{kv.scope}/addons/host",
    ):
        for method in ("GET", "POST", "DELETE"):
            assert {status(kv, writer, method, kind, name) for kind in ("data", "metadata")} == {403}
    assert status(kv, writer, "POST", "data", f"{kv.scope}/host" if target.bundled else kv.scope) == 403
    assert "the token needs" in target.at(f"{parent}/rds").apply(OUTPUTS, env=writer, code=1).errors


def test_a_soft_deleting_writer_cannot_remove_history(kv2, layout):
    target = replace(kv2, layout=layout).using(delete="soft")
    writer = token_with(kv2.backend, generated_policy(target, "writer"))
    publish_prune_and_destroy(target, writer)
    assert (
        status(kv2, writer, "DELETE", "metadata", kv2.scope if target.bundled else f"{kv2.scope}/host") == 403
    )


def test_the_planner_sees_no_value_on_kv2_and_says_not_compared(kv2, layout):
    target = replace(kv2, layout=layout)
    target.apply(OUTPUTS)
    planner = token_with(kv2.backend, generated_policy(target, "planner"))
    with target.untouched():
        plan = target.plan({**OUTPUTS, "port": 5432}, env=planner)
        assert "read on secret/data/" in target.apply(OUTPUTS, env=planner, code=1).errors
    port = "not-compared" if target.bundled else "create"
    assert plan.actions == {"host": "not-compared", "password": "not-compared", "port": port}


def test_the_planner_compares_on_kv1_and_cannot_write(outpub, open_backend, kv2, layout):
    target = replace(kv2, backend=open_backend("vault1"), layout=layout)
    target.apply(OUTPUTS)
    planner = token_with(target.backend, generated_policy(target, "planner"))
    changed = {**OUTPUTS, "host": "new"}
    assert target.plan(changed, env=planner).actions == {"host": "update", "password": "unchanged"}
    assert "create and update on kv1/" in target.apply(changed, env=planner, code=1).errors


def test_the_reader_reads_what_the_manifests_name_and_no_more(kv, layout):
    target = replace(kv, layout=layout)
    target.apply(OUTPUTS)
    reader = token_with(kv.backend, generated_policy(target, "reader"))
    rendered = target.run("render", OUTPUTS, "--secret", "app/db").stdout
    (manifest,) = [found for found in yaml.safe_load_all(rendered) if found["kind"] == "ExternalSecret"]
    references = [item["remoteRef"] for item in manifest["spec"]["data"]]
    for reference in references:
        reference["key"] = reference["key"].split("/", kv.backend.kv)[-1]  # less the mount, and KV 2's data/
    assert sorted(kv.backend.secret(ref["key"])[0][ref["property"]] for ref in references) == [
        Secret().value,
        "db",
    ]
    for reference in references:
        answers = [
            status(kv, reader, method, "data", reference["key"]) for method in ("GET", "POST", "DELETE")
        ]
        assert answers == [200, 403, 403]
    assert status(kv, reader, "GET", "data", f"{kv.scope}/addons/host") == 403


def test_a_policy_for_the_data_alone_is_told_what_it_lacks_before_any_write(kv2):
    hcl = f'path "secret/data/{kv2.scope}/*" {{ capabilities = ["create", "read", "update"] }}'
    with kv2.untouched():
        errors = kv2.apply(OUTPUTS, env=token_with(kv2.backend, add_policy(kv2.backend, hcl)), code=1).errors
    assert f"list on secret/metadata/{kv2.scope}/" in errors


def render(outpub, url, create, code=0):
    outpub.write("eks.tfstate", state(OUTPUTS))
    config = {
        "version": 1,
        "sources": {"eks": "eks.tfstate"},
        "stores": {"vault": {"url": url, "secretStore": {"name": "vault", "create": create}}},
        "secrets": {"default/db": {"data": {"HOST": "eks.host"}}},
    }
    outpub.write("outpub.yaml", yaml.safe_dump(config))
    result = outpub("render", code=code)
    return result.stderr if code else {found["kind"]: found for found in yaml.safe_load_all(result.stdout)}


CREATE = {"server": "https://vault.example.com", "role": "eso", "serviceAccount": "external-secrets/eso"}


def test_the_secret_store_logs_in_with_kubernetes_and_the_api_accepts_it(outpub, kube_with_crds, tmp_path):
    certificate, key = self_signed(tmp_path)
    outpub.write("ca.pem", key.read_text() + certificate.read_text())
    store = render(outpub, "vault://a/b/prod?mount=a/b&kv=1&namespace=team&ca=ca.pem", CREATE)[
        "ClusterSecretStore"
    ]
    kube_with_crds.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=yaml.safe_dump(store)
    )
    provider = store["spec"]["provider"]["vault"]
    assert b64decode(provider.pop("caBundle")) == certificate.read_bytes()
    account = {"name": "eso", "namespace": "external-secrets"}
    assert provider == {
        "server": "https://vault.example.com",
        "path": "a/b",
        "version": "v1",
        "namespace": "team",
        "auth": {"kubernetes": {"mountPath": "kubernetes", "role": "eso", "serviceAccountRef": account}},
    }


@pytest.mark.parametrize("missing", ["server", "role"])
def test_a_secret_store_says_what_it_lacks(outpub, missing):
    create = {name: value for name, value in CREATE.items() if name != missing}
    assert f"needs {missing}" in render(outpub, "vault://secret/prod", create, code=1)


def test_a_name_that_starts_like_the_mount_is_given_to_eso_in_full(outpub):
    (item,) = render(outpub, "vault://secret/secret", CREATE)["ExternalSecret"]["spec"]["data"]
    assert item["remoteRef"]["key"] == "secret/data/secret/eks/host"


def test_verify_finds_a_stray_scope_as_far_as_the_token_may_look(kv):
    prefix = kv.scope.rpartition("/")[0]
    kv.at(f"{prefix}/retired").apply(OUTPUTS)
    kv.apply(OUTPUTS)
    config = {"sources": {"eks": "terraform.tfstate"}, "stores": {"vault": {"url": kv.backend.url(prefix)}}}
    kv.outpub.write("outpub.yaml", yaml.safe_dump({"version": 1, **config}))
    assert f"{prefix}/retired" in kv.outpub("verify", code=None).text
    writer = token_with(kv.backend, generated_policy(kv, "writer"))
    assert "retired" not in kv.outpub("verify", env=writer).text
