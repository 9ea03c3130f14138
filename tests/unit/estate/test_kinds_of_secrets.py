"""The kinds that make a Secret or use one."""

import pytest

from outpub.estate.facts import Provides
from tests.estate import deployment, external_secret, manifest, reading
from tests.lab.product import CANARY
from tests.unit.estate.cases import MANAGER, changing, checked, graph_of, kube, pod, said_by, secret

GENERATORS = "generators.external-secrets.io/v1alpha1"


def sealed(spec):
    return kube("bitnami.com/v1alpha1", "SealedSecret", "billing/db", f"spec: {spec}")


def certificate(more=""):
    return kube("cert-manager.io/v1", "Certificate", "billing/web", f"spec: {{secretName: db, {more}}}")


def generated(kind, spec="{}", more=""):
    label = "g" if kind == "ClusterGenerator" else "billing/g"
    reader = external_secret(
        f"dataFrom: [{{sourceRef: {{generatorRef: {{kind: {kind}, name: g}}}}, {more}}}]"
    )
    return reader + kube(GENERATORS, kind, label, f"spec: {spec}")


def in_terraform(kind="kubernetes_secret_v1", **more):
    return {f"{kind}.db": {"metadata": [{"name": "db", "namespace": "billing"}], **more}}


MAKERS = {
    "string data": (secret("key"), "key"),
    "data": (kube("v1", "Secret", "billing/db", "data: {key: eA==}"), "key"),
    "sops": (kube("v1", "Secret", "billing/db", "{data: {key: 'ENC[AES256_GCM,data:x]'}, sops: {}}"), "key"),
    "sops operator": (
        kube(
            "isindir.github.com/v1alpha3",
            "SopsSecret",
            "billing/all",
            "spec: {secretTemplates: [{name: db, stringData: {key: x}}]}",
        ),
        "key",
    ),
    "sealed": (sealed("{encryptedData: {key: AgB}, template: {metadata: {name: other}}}"), "key"),
    "sealed template": (sealed("{encryptedData: {a: AgB}, template: {data: {url: x}}}"), "url"),
    "certificate": (certificate(), "tls.key"),
    "authority": (certificate(), "ca.crt"),
    "keystore": (certificate("keystores: {pkcs12: {create: true}}"), "keystore.p12"),
    "combined": (certificate("additionalOutputFormats: [{type: CombinedPEM}]"), "tls-combined.pem"),
    "password": (generated("Password"), "password"),
    "passwords": (generated("Password", "{secretKeys: [a, b]}"), "b"),
    "rewritten": (generated("UUID", more="rewrite: [{regexp: {source: uuid, target: ID}}]"), "ID"),
    "fake": (generated("Fake", "{data: {a: b}}"), "a"),
    "cluster generator": (
        generated("ClusterGenerator", "{kind: Password, generator: {passwordSpec: {secretKeys: [a]}}}"),
        "a",
    ),
    "terraform": (in_terraform(data={"key": CANARY}), "key"),
}


@pytest.mark.parametrize(("maker", "key"), MAKERS.values(), ids=MAKERS)
def test_a_maker_gives_its_keys_and_no_others(maker, key):
    assert set(checked(maker, deployment(key)).verdicts) <= {"ok"}
    assert checked(maker, deployment("absent")).verdicts == ["broken NO_KEY"]
    assert changing(maker, type(maker)(), deployment(key)).changes == ["broken OBJECT_REMOVED"]


@pytest.mark.parametrize(
    "maker",
    [
        secret(),
        secret("${key}"),
        sealed("{data: AgB}"),
        generated("Webhook"),
        generated("Password").replace("kind: Password\nmetadata", "kind: UUID\nmetadata"),
        in_terraform("kubernetes_secret_v1_data", data={"other": CANARY}),
        external_secret("{target: {creationPolicy: Merge}, data: [{secretKey: a, remoteRef: {key: a}}]}"),
        kube("onepassword.com/v1", "OnePasswordItem", "billing/db", "spec: {itemPath: x}"),
    ],
)
def test_a_secret_whose_keys_are_not_all_known_may_have_any(maker):
    assert set(checked(maker, deployment("absent")).verdicts) <= {"unknown KEYS_UNKNOWN", "unwritten"}


def test_a_key_that_is_no_longer_merged_into_a_secret_is_gone():
    before, after = (in_terraform("kubernetes_secret_v1_data", data={key: CANARY}) for key in ("VALUE", "b"))
    assert changing(before, after, deployment()).changes == ["broken KEY_REMOVED"]
    assert changing(before, after, deployment(), secret("VALUE")).changes == []


def test_removing_a_generator_breaks_its_reader():
    whole = generated("Password")
    assert changing(whole, whole.rpartition("---")[0]).changes == ["broken OBJECT_REMOVED"]


def test_no_value_of_a_secret_in_git_is_kept():
    text = f"""
apiVersion: v1
kind: Secret
metadata:
  name: prod
  labels: {{argocd.argoproj.io/secret-type: cluster}}
  annotations: {{kubectl.kubernetes.io/last-applied-configuration: {CANARY}}}
stringData: {{name: prod, server: "ENC[AES256_GCM,data:x]", config: {CANARY}}}
"""
    [made] = said_by(text)
    assert made.plain.data == {"name": "prod", "server": None}
    assert CANARY not in repr(made)


def store(auth, kind="SecretStore", label="billing/main"):
    return kube("external-secrets.io/v1", kind, label, f"spec: {{provider: {{vault: {{auth: {auth}}}}}}}")


def custom(spec, kind="Database"):
    return kube("acme.io/v1", kind, "billing/x", f"spec: {spec}")


def push(data="[{match: {secretKey: key, remoteRef: {remoteKey: shop/db, property: password}}}]", more=""):
    stores = "secretStoreRefs: [{kind: ClusterSecretStore, name: main}]"
    spec = f"spec: {{{stores}, selector: {{secret: {{name: db}}}}, data: {data}, {more}}}"
    return kube("external-secrets.io/v1alpha1", "PushSecret", "billing/push", spec)


KEY_USERS = {
    "variable": deployment("key"),
    "volume item": pod("volumes: [{name: v, secret: {secretName: db, items: [{key: key, path: p}]}}]"),
    "projected item": pod(
        "volumes: [{name: v, projected: {sources: [{secret: {name: db, items: [{key: key}]}}]}}]"
    ),
    "init container": pod(
        "initContainers: [{env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: key}}}]}]"
    ),
    "reference": custom("{users: [{passwordSecretRef: {name: db, key: key}}]}"),
    "key reference": custom("{rootSecretKeyRef: {name: db, key: key}}"),
    "store": store("{tokenSecretRef: {name: db, key: key}}"),
    "grouped": store("{authSecretRef: {clientId: {name: db, key: key}}}"),
    "nested": store("{secretRef: {accessKeyIDSecretRef: {name: db, key: key}}}"),
    "cluster store": store(
        "{tokenSecretRef: {name: db, key: key, namespace: billing}}", "ClusterSecretStore", "main"
    ),
    "push": push(),
    "template": external_secret(
        "target: {template: {templateFrom: [{secret: {name: db, items: [{key: key}]}}]}}\n"
        "dataFrom: [{sourceRef: {generatorRef: {kind: UUID, name: u}}}]",
        "billing/x",
    ),
}
WHOLE_USERS = {
    "envFrom": deployment(None),
    "volume": pod("volumes: [{name: v, secret: {secretName: db}}]"),
    "projected": pod("volumes: [{name: v, projected: {sources: [{secret: {name: db}}]}}]"),
    "pull": pod("imagePullSecrets: [{name: db}]"),
    "driver": pod("volumes: [{name: v, csi: {nodePublishSecretRef: {name: db}}}]"),
    "push": push("[{match: {remoteRef: {remoteKey: a}}}]"),
    "push of a template": push(more="template: {data: {key: x}}"),
}


@pytest.mark.parametrize("user", KEY_USERS.values(), ids=KEY_USERS)
def test_a_user_of_a_key_breaks_without_it(user):
    assert checked(secret("key"), user).verdicts == ["ok"]
    assert checked(secret("other"), user).verdicts == ["broken NO_KEY"]
    assert checked(secret("key", label="shop/db"), user).verdicts == ["unwritten"]
    assert changing(secret("key"), secret("other"), user).changes == ["broken KEY_REMOVED"]


@pytest.mark.parametrize("user", WHOLE_USERS.values(), ids=WHOLE_USERS)
def test_a_user_of_a_whole_secret_breaks_without_it(user):
    assert checked(secret("other"), user).verdicts == ["ok"]
    assert changing(secret("other"), "", user).changes == ["broken OBJECT_REMOVED"]


@pytest.mark.parametrize(
    "user",
    [
        deployment("key", optional=True),
        custom("{passwordSecretRef: {name: db, key: key, optional: true}}"),
        custom("{passwordSecretKeyRef: {name: db, key: key, generate: true}}"),
        custom("{caSecretRef: {kind: ConfigMap, name: db, key: key}}"),
        custom("{acme: {privateKeySecretRef: {name: db, key: key}}}", "Issuer"),
    ],
)
def test_a_reference_that_can_do_without_the_key_breaks_nothing(user):
    assert checked(secret("other"), user).verdicts == []
    assert changing(secret("key"), "", user).changes == []


@pytest.mark.parametrize(
    "user",
    [
        "containers: [{env: [{name: A, valueFrom: {configMapKeyRef: {name: db, key: key}}}]}]",
        "volumes: [{name: v, configMap: {name: db, items: [{key: key}]}}]",
    ],
)
def test_a_config_map_is_not_the_secret_of_its_name(user):
    config_map = manifest("ConfigMap", "billing/db", "v1", data={"other": "x"})
    assert checked(config_map, secret("key"), pod(user)).verdicts == ["broken NO_KEY"]


def test_a_push_secret_writes_entries_and_does_not_make_the_secret_that_it_reads():
    assert checked(MANAGER, push()).verdicts == ["unwritten"]
    report = checked(MANAGER, secret("key"), push(), reading("shop/db", "password", "shop/copy"))
    assert {link.writer for link in report.links} == {"Secret billing/db", "PushSecret billing/push"}
    assert checked(MANAGER, secret("key"), push(), reading("shop/db", "other", "shop/copy")).verdicts == [
        "ok",
        "unwritten",
    ]
    assert all(isinstance(each, Provides) for each in said_by(push())[1:])


@pytest.mark.parametrize(("policy", "changes"), [("Delete", ["broken ENTRY_REMOVED"]), ("None", [])])
def test_an_entry_goes_with_its_push_secret_only_if_that_says_so(policy, changes):
    reader = reading("shop/db", label="shop/copy")
    assert changing(push(more=f"deletionPolicy: {policy}"), "", MANAGER, reader).changes == changes


@pytest.mark.parametrize(("policy", "changes"), [("Delete", ["broken FIELD_REMOVED"]), ("None", [])])
def test_so_does_a_field(policy, changes):
    before, reader = push(more=f"deletionPolicy: {policy}"), reading("shop/db", "password", "shop/copy")
    assert changing(before, before.replace("password", "other"), MANAGER, reader).changes == changes


def test_a_push_goes_through_the_store_of_its_own_namespace():
    stores = MANAGER.replace("ClusterSecretStore", "SecretStore").replace(
        "name: main", "{name: main, namespace: NS}"
    )
    own, other = (
        stores.replace("NS", "billing"),
        stores.replace("NS", "shop").replace("SecretsManager", "ParameterStore"),
    )
    [writer] = graph_of(own + other + push().replace("ClusterSecretStore", "SecretStore")).writers.all
    assert writer.entry.store == "secretsmanager"


@pytest.mark.parametrize(
    ("spec", "changes"),
    [
        ("{roles: [{passwordSecret: {name: db}}]}", ["broken OBJECT_REMOVED"]),
        ("{secretRef: {name: db}}", ["broken OBJECT_REMOVED"]),
        ("{secretRef: {name: db, namespace: other}}", []),
        ("{backup: {enabled: false, existingSecret: db}}", []),
    ],
)
def test_an_unknown_kind_that_names_a_secret_is_broken_only_by_a_change(spec, changes):
    assert checked(custom(spec)).verdicts == []
    assert changing(secret("key"), "", custom(spec)).changes == changes


def test_a_service_accounts_secret_has_its_token():
    own = kube("v1", "Secret", "billing/db", "type: kubernetes.io/service-account-token")
    assert checked(own, deployment("token")).verdicts == ["ok"]
