"""The real ESO does with each ExternalSecret what the checker's quick cases take it to do."""

import shutil

import boto3
import hvac
import pytest

from tests.external_secret_cases import CASES, ENTRIES, spec_in, text_of
from tests.lab.eso import read
from tests.lab.programs import wait_for

pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.skipif(not shutil.which("external-secrets"), reason="the real ESO is not on PATH"),
]


def put(store, name, value, moto, vault):
    if store == "vault2":
        if isinstance(value, dict):
            hvac.Client(vault.url, vault.token).secrets.kv.v2.create_or_update_secret(name, value)
    elif store == "ssm":
        boto3.client(store, endpoint_url=moto).put_parameter(
            Name=name, Value=text_of(value), Type="SecureString"
        )
    else:
        boto3.client(store, endpoint_url=moto).create_secret(Name=name, SecretString=text_of(value))


@pytest.mark.parametrize("store", CASES)
def test_eso_syncs_just_the_cases_that_have_keys(eso, moto, vault, store):
    namespace = eso.kube.namespace()
    folder = f"/{namespace}" if store == "ssm" else namespace
    for name, value in ENTRIES.items():
        put(store, f"{folder}/{name}", value, moto, vault)
    reference = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": eso.secret_store(store)}}
    names = {case: case.replace(" ", "-") for case in CASES[store]}
    eso.kube.apply(
        *(
            {
                "apiVersion": "external-secrets.io/v1",
                "kind": "ExternalSecret",
                "metadata": {"name": names[case], "namespace": namespace},
                "spec": reference | spec_in(folder, spec),
            }
            for case, (spec, _) in CASES[store].items()
        )
    )

    def keys_of(name):
        def conditions():
            return read(eso.kube, "externalsecret", name, namespace).get("status", {}).get("conditions")

        is_ready = wait_for(conditions, name)[0]["status"] == "True"
        return sorted(read(eso.kube, "secret", name, namespace).get("data", {})) if is_ready else None

    expected = {case: keys and sorted(keys) for case, (_, keys) in CASES[store].items()}
    assert {case: keys_of(name) for case, name in names.items()} == expected
