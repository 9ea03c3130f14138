"""The hook protocol lives in users' states, so what the first module sent must work for ever."""

import gzip
import json
import os
import re
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from outpub.config.from_hook import take_call
from tests.estate import reading
from tests.lab.isolation import DATA
from tests.lab.product import CANARY
from tests.lab.programs import run
from tests.module_root import MODULE, both_programs

FROZEN = DATA / "formats" / "hook-1"
PUBLISHED = {
    "prod/eks/limits": ('{"nodes":12345678901234567890,"zones":["a","é"]}', True),
    "prod/eks/role_arn": ("arn:aws:iam::111122223333:role/karpenter", False),
    "prod/eks/token": ("FAKE-webhook-token-0001", True),
}


def call(action, payload=None, /, **changes):
    """A frozen call's environment, with some of its settings or its payload replaced."""
    env = json.loads((FROZEN / f"{action}.json").read_text())
    if changes:
        env["OUTPUB_HOOK"] = json.dumps(json.loads(env["OUTPUB_HOOK"]) | changes)
    if payload is not None:
        env["OUTPUB_HOOK_VALUES_0"] = b64encode(gzip.compress(json.dumps(payload).encode())).decode()
    return env


def holding(values, plain=()):
    return {"values": values, "plain": plain, "sensitive": []}


def entries(outpub):
    stored = json.loads((outpub.folder / "store.json").read_text())["entries"]
    return {name: (entry["value"], entry["mark"]["sensitive"]) for name, entry in stored.items()}


def test_version_1_still_publishes_keeps_and_removes(outpub):
    assert "arn:aws" not in outpub("hook", env=call("publish")).text
    assert entries(outpub) == PUBLISHED
    assert "key: prod/eks/token" in (outpub.folder / "gitops" / "apps_eks.yaml").read_text()
    outpub("hook", env=call("keep"))
    outpub("hook", env=call("remove", anchor="another"))
    assert entries(outpub) == PUBLISHED
    outpub("hook", env=call("remove"))
    assert entries(outpub) == {}


def test_a_destroy_is_refused_for_a_hand_written_reader_and_says_when_it_finds_nothing(outpub):
    outpub("hook", env=call("publish"))
    reader = outpub.write("gitops/team/app.yaml", reading("prod/eks/token"))
    assert "remove_on_destroy = false" in outpub("hook", env=call("remove"), code=3).stderr
    assert entries(outpub) == PUBLISHED
    reader.unlink()
    assert "no entry of this module" not in outpub("hook", env=call("remove")).stderr
    assert "another server, account or region" in outpub("hook", env=call("remove")).stderr


@both_programs
def test_the_first_modules_state_needs_no_change_and_can_be_destroyed(program, outpub):
    source = json.dumps(os.path.relpath(MODULE))
    outpub.write("main.tf", re.sub(r'"\.\./.*"', source, (FROZEN / "main.tf").read_text()))
    outpub.write("terraform.tfstate", (FROZEN / "terraform.tfstate").read_text())
    outpub("hook", env=call("publish"))
    run(program, "init")
    assert "module.publish.terraform_data.anchor will" not in run(program, "plan", "-no-color").stdout
    run(program, "destroy", "-auto-approve")
    assert entries(outpub) == {}


def test_a_payload_in_several_parts_and_unknown_settings_are_accepted(outpub):
    env = call("publish", parts=12, added_later=True)
    whole = env["OUTPUB_HOOK_VALUES_0"]
    cuts = [*range(0, 120, 10), None]
    env |= {f"OUTPUB_HOOK_VALUES_{n}": whole[cuts[n] : cuts[n + 1]] for n in range(12)}
    outpub("hook", env=env)
    assert entries(outpub) == PUBLISHED


def test_pruning_has_no_limit_and_leaves_another_anchors_entries(outpub):
    many = holding({f"key{n}": "x" for n in range(30)})
    outpub("hook", env=call("publish", many, external_secret=None))
    outpub("hook", env=call("publish", holding({"theirs": "y"}), external_secret=None, anchor="another"))
    assert len(entries(outpub)) == 31
    outpub("hook", env=call("publish", holding({}), external_secret=None))
    assert entries(outpub) == {"prod/eks/theirs": ("y", True)}


def test_a_misspelt_plain_key_is_a_warning_and_the_value_stays_secret(outpub):
    result = outpub("hook", env=call("publish", holding({"role_arn": "x"}, plain=["role_anr"])))
    assert "plain lists role_anr, which is not a key of values. Did you mean role_arn?" in result.stderr
    assert entries(outpub) == {"prod/eks/role_arn": ("x", True)}


def test_programs_that_outpub_starts_do_not_inherit_the_values():
    environment = call("publish") | {"PATH": "/bin"}
    take_call(environment)
    assert environment == {"PATH": "/bin"}


BAD_NAME = {"folder": "gitops", "name": "Apps_eks", "secret_store": "main"}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({}, "this command is for the Terraform module"),
        ({"OUTPUB_HOOK": CANARY}, "not a JSON object with a version"),
        (call("publish", version=2), "Upgrade outpub"),
        (call("publish", action="other"), "needs a known action"),
        (call("remove", anchor=""), "needs a known action, an anchor"),
        (call("remove", anchor=None), "needs a known action, an anchor"),
        (call("publish", to=[1]), "a list of URLs"),
        (call("publish", to=["ssm://"]), "names no scope"),
        (call("publish", parts=2), "missing or damaged"),
        (call("publish", parts=0), "missing or damaged"),
        (call("publish", parts="1"), "missing or damaged"),
        (call("publish") | {"OUTPUB_HOOK_VALUES_0": CANARY}, "missing or damaged"),
        (call("publish") | {"OUTPUB_HOOK_VALUES_0": call("publish")["OUTPUB_HOOK_VALUES_0"][:-8]}, "damaged"),
        (call("publish", {"values": {"a": CANARY}}), "must hold values, plain and sensitive"),
        (call("publish", holding({"": CANARY})), "values has an empty key"),
        (call("publish", holding({"a/b": CANARY, "a-b": CANARY})), "would both be"),
        (call("publish", holding({"a": None})), "external_secret would have no keys"),
        (call("publish", external_secret=BAD_NAME), "external_secret.name: "),
        (call("publish", external_secret=BAD_NAME | {"secret_store": "A"}), "external_secret.secret_store: "),
        (call("publish", external_secret=BAD_NAME | {"folder": ""}), "needs a folder and a name"),
    ],
)
def test_a_faulty_call_writes_nothing_and_says_why(outpub, env, message):
    assert message in outpub("hook", env=env, code=1).stderr
    assert not list(outpub.folder.iterdir())


def test_a_faulty_external_secret_does_not_block_a_destroy(outpub):
    outpub("hook", env=call("publish"))
    outpub("hook", env=call("remove", external_secret=BAD_NAME))
    assert entries(outpub) == {}


def test_a_removal_does_not_delete_what_another_module_adopts_meanwhile(outpub, open_backend, scope):
    backend, is_deleting, was_adopted = open_backend("vault2"), threading.Event(), threading.Event()
    settings = {"to": [backend.url(scope)], "external_secret": None}
    values = holding({"token": CANARY})
    (outpub.folder / ".terraform").mkdir()
    outpub("hook", env=call("publish", values, **settings))

    def hold_the_delete(request, handler):
        if request.method == "DELETE":
            is_deleting.set()
            was_adopted.wait(3)
        return handler(request)

    backend.front.fault = hold_the_delete
    with ThreadPoolExecutor() as pool:
        removal = pool.submit(outpub.process, "hook", env=call("remove", **settings))
        assert is_deleting.wait(60)
        outpub("hook", env=call("publish", values, anchor="renamed", adopt=True, **settings))
        was_adopted.set()
        removal.result()
    assert backend.get(scope, "token") == CANARY
