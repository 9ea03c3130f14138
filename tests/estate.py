"""Hand-written states, plans and manifests, for tests of `check`."""

import json
from textwrap import dedent

import yaml

from tests.lab.product import CANARY

DB = json.dumps({"host": "db.example", "password": CANARY, "tls": {"ca": CANARY}, "a.b": 1})


def parameter(name, value=DB, **more):
    return {"name": name, "value": value, "type": "SecureString", "region": "eu-west-1", **more}


def state_of(resources):
    """`resources` maps each address, as TYPE.NAME or data.TYPE.NAME, to its attributes."""
    blocks = [
        {**_named(address), "instances": [{"attributes": found}]} for address, found in resources.items()
    ]
    head = {"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "x", "outputs": {}}
    return json.dumps({**head, "resources": blocks})


def plan_of(before, after, forgotten=(), unknown=None):
    changes = []
    for address in {**before, **after}:
        old, new = before.get(address), after.get(address)
        action = "create" if old is None else "delete" if new is None else "no-op" if old == new else "update"
        change = {"actions": ["forget" if address in forgotten else action], "before": old, "after": new}
        changes.append(
            {"address": address, **_named(address), "change": {**change, "after_unknown": unknown or {}}}
        )
    head = {"format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {"root_module": {}}}
    return json.dumps({**head, "resource_changes": changes, "complete": True, "errored": False})


def _named(address):
    *mode, kind, name = address.split(".")
    return {"mode": "data" if mode else "managed", "type": kind, "name": name}


def manifest(kind, label, api="external-secrets.io/v1", **parts):
    namespace, _, name = label.rpartition("/")
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return "---\n" + yaml.safe_dump(
        {"apiVersion": api, "kind": kind, "metadata": metadata, **parts}, sort_keys=False
    )


def external_secret(spec, label="billing/db"):
    store = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "main"}}
    return manifest(
        "ExternalSecret",
        label,
        spec=store | (yaml.safe_load(dedent(spec)) if isinstance(spec, str) else spec),
    )


def reading(key, field=None, label="billing/db", **more):
    remote = {"key": key, **({"property": field} if field else {}), **more}
    return external_secret({"data": [{"secretKey": "VALUE", "remoteRef": remote}]}, label)


def secret_store(provider):
    return manifest("ClusterSecretStore", "main", spec={"provider": provider})


def deployment(key="VALUE", label="billing/api", secret="db", **more):
    """With no key, it takes the whole Secret."""
    use = {"env": [{"name": "X", "valueFrom": {"secretKeyRef": {"name": secret, "key": key, **more}}}]}
    container = {
        "name": "main",
        "image": "x",
        **(use if key else {"envFrom": [{"secretRef": {"name": secret}}]}),
    }
    template = {"metadata": {"labels": {"app": "x"}}, "spec": {"containers": [container]}}
    return manifest(
        "Deployment", label, "apps/v1", spec={"selector": {"matchLabels": {"app": "x"}}, "template": template}
    )


def check(outpub, resources, manifests, *flags, code=None):
    """Returns the JSON report. `resources` is a state's, or the text of a plan."""
    outpub.write("gitops/all.yaml", manifests)
    if isinstance(resources, str):
        source = ["--tfplan", outpub.write("../plan.json", resources)]
    else:
        source = [outpub.write("rds.tfstate", state_of(resources)).name]
    result = outpub("check", *source, "--readers", "gitops", "--format", "json", *flags, code=code)
    assert result.code == (3 if result.json["summary"]["breaks"] else 1 if result.json["errors"] else 0)
    return result.json


def verdicts(report):
    return sorted((link["verdict"], link["field"] or link["key"] or "") for link in report["links"])
