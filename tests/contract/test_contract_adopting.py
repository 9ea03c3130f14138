"""Adopting surprises no reader."""

import json

import pytest

from tests.lab.product import CANARY, Secret
from tests.lab.target import OTHER_LINEAGE, Target


def test_the_plan_says_whether_the_value_differs_and_a_refusal_takes_nothing_over(target):
    target.put_foreign("token", CANARY)
    with target.untouched():
        same = target.plan({"token": Secret()}, "--adopt")
        rotated = target.plan({"token": Secret("older")}, "--adopt")
        refused = target.apply({"token": Secret()}, code=3)
    assert "same value" in same.changes["token"]["notes"] and "rotated" not in same.warnings
    assert "value differs" in rotated.changes["token"]["notes"] and "rotated outside" in rotated.warnings
    assert "taken over" not in refused.text


def test_a_bundles_own_fields_keep_their_names_and_outlive_a_prune(outpub, backend, scope):
    bundle = Target(outpub, backend, scope, "bundle")
    backend.put_foreign(scope, None, json.dumps({"tls.crt": "old", "note": "by hand"}))
    with bundle.untouched():
        assert "tls.crt would go stale" in bundle.apply({"tls.crt": "new"}, "--adopt", code=3).refusal
    bundle.apply({"kept": "x", "gone": "x"}, "--adopt")
    bundle.apply({"kept": "y"}, "--prune", serial=2)
    assert bundle.held() == {"tls.crt": "old", "note": "by hand", "kept": "y"}


def test_an_older_states_leftover_goes_only_with_adopt_and_prune(outpub, backend, scope):
    target = Target(outpub, backend, scope)
    target.apply({"kept": "a", "left": "b"}, lineage=OTHER_LINEAGE)
    target.apply({"kept": "a"}, "--adopt")
    assert target.apply({"kept": "a"}, "--prune").actions["left"] == "orphaned"
    target.apply({"kept": "a"}, "--adopt", "--prune")
    assert target.held() == {"kept": "a"}


@pytest.mark.parametrize("kind", ["StringList", "SecureString"])
def test_a_parameter_keeps_its_type_and_description(outpub, open_backend, scope, kind):
    ssm = open_backend("ssm")
    ssm.sdk.put_parameter(Name=ssm.name(scope, "zones"), Value="a,b", Type=kind, Description="Our zones.")
    target = Target(outpub, ssm, scope)
    target.apply({"zones": "a,b"}, "--adopt")
    target.apply({"zones": "a,b,c"}, serial=2)
    described = ssm.describe(scope, "zones")
    assert (described["Type"], target.held()) == (kind, {"zones": "a,b,c"})
    assert "Our zones." in described["Description"]
