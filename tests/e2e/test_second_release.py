"""All that outpub 0.2.0 stored and generated opens with no value rewritten and nothing deleted."""

import json
import re
import shutil
from base64 import b64decode, b64encode

import pytest

from tests.e2e.test_stored_formats import put_as_stored
from tests.lab.isolation import DATA
from tests.lab.stores import SERVED
from tests.provider_root import ProviderRoot

RELEASED = DATA / "formats" / "0.2.0"


def restore(outpub, folder, store, backend):
    shutil.copytree(folder, outpub.folder, dirs_exist_ok=True)
    for entry in json.loads((folder / "entries.json").read_text()):
        put_as_stored(store, backend, entry)


def values(store, backend, scope):
    """Each value with its version. SSM and Azure keep the mark in a version, so a new mark adds one there."""
    kept = 1 if store in ("ssm", "azure") else 2
    return {name: found[:kept] for name, found in backend.dump(scope).items()}


def manifests(folder):
    return {path.name: path.read_text() for path in (folder / "out").iterdir()}


def state_at(endpoint, text):
    state = json.loads(text.replace("ENDPOINT", endpoint))
    for resource in state["resources"]:
        (instance,) = resource["instances"]
        private = re.sub(r"https?://127\.0\.0\.1:\d+", endpoint, b64decode(instance["private"]).decode())
        instance["private"] = b64encode(private.encode()).decode()
    return json.dumps(state)


@pytest.mark.parametrize("store", SERVED)
def test_exact_entries_and_their_manifests_stay_as_they_are(store, outpub, open_backend):
    backend, released = open_backend(store), RELEASED / "stores" / store
    restore(outpub, released, store, backend)
    shutil.copy(DATA / "formats" / "0.1.0" / "terraform.tfstate", outpub.folder)
    before, flags = (
        values(store, backend, "exact020"),
        ["--env", "prod", "--var", f"url={backend.url('exact020')}"],
    )

    outpub("apply", *flags, "--prune")
    assert len(before) == 3 and values(store, backend, "exact020") == before
    assert manifests(outpub.folder) == manifests(released)

    outpub("destroy", *flags, "--yes")
    assert list(backend.dump("exact020")) == [backend.name("exact020/shared", None)]
    assert json.loads(backend.get("exact020/shared", None)) == {"theirs": "by hand"}


@pytest.mark.parametrize("store", SERVED)
@pytest.mark.full_run_only("ssm", "secretsmanager", "vault1", "gcp", "azure")
def test_the_providers_state_opens_and_finishes_what_it_had_begun(store, outpub, open_backend):
    backend, released = open_backend(store), RELEASED / "provider" / store
    root = ProviderRoot("terraform", outpub)
    root.secret = "not-a-real-password"
    restore(outpub, released, store, backend)
    outpub.write("main.tf", (released / "main.tf").read_text().replace("ENDPOINT", backend.front.url))
    outpub.write(
        "terraform.tfstate", state_at(backend.front.url, (released / "terraform.tfstate").read_text())
    )
    before = values(store, backend, "provider020")
    del before[backend.name("provider020/a", "dropped")]

    root.apply()
    assert len(before) == 5 and values(store, backend, "provider020") == before
    assert manifests(outpub.folder) == manifests(released)
    root.assert_settled()

    root("destroy", "-auto-approve")
    assert backend.dump("provider020") == {}
