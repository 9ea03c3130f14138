"""`substitute` in a sidecar that was set up for argocd-vault-plugin."""

import json

import pytest
import yaml

from tests.lab.product import CANARY, Secret, state
from tests.lab.vaults import add_policy


def manifest(placeholder, kind="Secret"):
    return json.dumps(
        {"apiVersion": "v1", "kind": kind, "stringData" if kind == "Secret" else "data": {"a": placeholder}}
    )


def filled(outpub, placeholder, *flags, kind="Secret", **options):
    said = outpub(
        "substitute", "-", *flags, stdin=manifest(placeholder, kind), prints_secrets=True, **options
    )
    return list(yaml.safe_load(said.stdout).values())[-1]["a"] if said.code == 0 else said.stderr


def test_avp_settings_log_in_and_each_placeholder_names_its_mount(outpub, open_backend, scope):
    kv1, kv2 = open_backend("vault1"), open_backend("vault2")
    kv1.put_foreign(scope, None, '{"k": "one"}')
    kv2.put_foreign(scope, None, '{"k": "two"}')
    mount = f"auth/{scope.partition('/')[0]}"
    kv2.api("POST", f"sys/{mount}", {"type": "approle"})
    kv2.api(
        "POST",
        f"{mount}/role/avp",
        {"token_policies": [add_policy(kv2, 'path "*" { capabilities = ["read"] }')]},
    )
    env = {"AVP_TYPE": "vault", "AVP_AUTH_TYPE": "approle", "AVP_MOUNT_PATH": mount, "VAULT_TOKEN": "unused"}
    env |= {"AVP_ROLE_ID": kv2.api("GET", f"{mount}/role/avp/role-id")["role_id"]}
    env |= {"AVP_SECRET_ID": kv2.api("POST", f"{mount}/role/avp/secret-id")["secret_id"]}
    for path, more, value in (
        (f"secret/data/{scope}", {}, "two"),
        (f"kv1/{scope}", {"AVP_KV_VERSION": "1"}, "one"),
    ):
        said = outpub.process("substitute", "-", stdin=manifest(f"<path:{path}#k>"), env=env | more)
        assert f"a: {value}" in said.stdout


@pytest.mark.parametrize(
    ("placeholder", "pattern", "code", "said"),
    [
        ("<path:shop#token>", "^shop", 0, CANARY),
        ("<path:shop#token>", "^teams/", 3, "AVP_PATH_VALIDATION"),
        ("<path:shop#token>", "^shop$", 1, "is missing"),
        ("<path:teams/../shop#token>", "^teams/", 1, ".. part"),
        ("<path:shop#token>", "(", 1, "not a valid regular expression"),
    ],
)
def test_path_validation_confines_every_placeholder(outpub, placeholder, pattern, code, said):
    outpub("apply", "-", "--to", "file://store.json?scope=shop", stdin=state({"token": Secret()}))
    env = {"AVP_PATH_VALIDATION": pattern}
    assert said in filled(outpub, placeholder, "--from", "file://store.json", env=env, code=code)


def test_plain_allows_other_peoples_values_and_never_a_sensitive_output(outpub, backend, scope):
    for name in ("public", "publicity"):
        backend.put_foreign(f"{scope}/{name}", None, '{"host": "shop.example"}')
    outpub("apply", "-", "--to", backend.url(f"{scope}/public/eks"), stdin=state({"token": Secret()}))
    flags = ("--from", backend.url(scope), "--plain", f"{scope}/public")
    assert filled(outpub, f"<path:{scope}/public#host>", *flags, kind="ConfigMap") == "shop.example"
    filled(outpub, f"<path:{scope}/public/eks#token>", *flags, kind="ConfigMap", code=3)
    if not flags[1].startswith("ssm:"):  # an SSM String is plain in any case
        filled(outpub, f"<path:{scope}/publicity#host>", *flags, kind="ConfigMap", code=3)


def test_secrets_manager_names_are_taken_as_they_are_spelled(outpub, open_backend, scope):
    backend = open_backend("secretsmanager")
    names = [f"/{scope}", scope, f"rds!{scope}"]
    for name in names:
        backend.sdk.create_secret(Name=name, SecretString=json.dumps({"k": name}))
    assert [
        filled(outpub, f"<path:{name}#k>", env={"AVP_TYPE": "awssecretsmanager"}) for name in names
    ] == names


def test_of_two_equal_keys_the_last_counts_as_in_argo_cd(outpub):
    said = outpub(
        "substitute", "-", "--from", "file://store.json", stdin="kind: Service\nb: {a: first, a: last}\n"
    )
    assert yaml.safe_load(said.stdout)["b"] == {"a": "last"}
