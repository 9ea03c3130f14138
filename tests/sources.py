"""What the tests of sources share."""

import json
import shutil
from pathlib import Path

import pytest

from outpub.model.errors import SourceError
from outpub.sources.read import read_source
from tests.lab.product import CANARY, LINEAGE, SAMPLES, assert_no_secret
from tests.lab.programs import run

PROGRAMS = ["terraform", "tofu"]
PASSPHRASE = "FAKE-passphrase-for-fixtures"
MIB = 1 << 20
ROLE = "arn:aws:iam::111122223333:role/demo"
# What tests/data/outputs/src/platform declares, as a store would hold it.
PLATFORM = {
    "alert_template": "{{ .Labels.alertname }} on <node> & {{ssm:/x}}",
    "availability_zones": '["eu-west-1a","eu-west-1b","eu-west-1c"]',
    "big_number": "12345678901234567890",
    "cluster_ca": "-----BEGIN CERTIFICATE-----\nRkFLRSBDRVJUSUZJQ0FURSBGT1IgVEVTVFMgT05MWQ==\n"
    "-----END CERTIFICATE-----\n",
    "cluster_name": "demo-eks",
    "database": '{"host":"db.demo.example","password":"FAKE-db-password-0002","port":5432}',
    "empty_string": "",
    "irsa_enabled": "true",
    "karpenter_queue_name": "demo-eks-karpenter-interruptions",
    "karpenter_role_arn": f"{ROLE}-karpenter",
    "node_groups": '{"batch":{"labels":{},"max":20,"min":0,"spot":true,"taint":null},'
    '"system":{"labels":{"node.kubernetes.io/role":"system"},"max":3,"min":1,"spot":false}}',
    "owner": "Équipe plateforme 東京 🚀",
    "private_subnet_ids": '["subnet-0bbb","subnet-0aaa","subnet-0ccc"]',
    "spot_ratio": "0.1",
    "traefik_role_arn": f"{ROLE}-traefik",
    "velero_bucket": "demo-eks-velero-backups",
    "velero_role_arn": f"{ROLE}-velero",
    "webhook_token": "FAKE-webhook-token-0001",
}
STATE = (SAMPLES / "terraform.tfstate").read_bytes()


def read(location):
    return read_source(str(location), Path.cwd())


def texts(outputs):
    return {name: value.text for name, value in outputs.items()}


def hidden(outputs):
    return {name for name, value in outputs.items() if value.sensitive}


def assert_platform(snapshot):
    assert texts(snapshot.outputs) == PLATFORM
    assert hidden(snapshot.outputs) == {"database", "webhook_token"}


def refusal(location, reader=read):
    """The message, which is one short line with no secret and no SDK error behind it."""
    with pytest.raises(SourceError) as raised:
        reader(location)
    message = str(raised.value)
    assert raised.value.__cause__ is None and raised.value.__suppress_context__
    assert "\n" not in message and len(message) < len(str(location)) + 400
    assert_no_secret(message)
    return message


def root_module(folder, text="", sample="platform"):
    """A copy of a sample's configuration, with more text added."""
    shutil.copytree(SAMPLES / "src" / sample, folder)
    (folder / "more.tf").write_text(text)
    return folder


def apply(program, folder, *options, env=None):
    run(program, "init", cwd=folder, env=env)
    run(program, "apply", "-auto-approve", *options, cwd=folder, env=env)


def large_state(mebibytes, indent=2, sort_keys=False):
    """Laid out as Terraform does or, with no indent, as OpenTofu does."""
    style = {"indent": indent, "separators": None if indent else (",", ":"), "sort_keys": sort_keys}
    document = {
        "version": 4,
        "terraform_version": "1.15.5",
        "serial": 7,
        "lineage": LINEAGE,
        "outputs": {"token": {"value": CANARY, "type": "string", "sensitive": True}},
        "resources": ["@"],
        "check_results": None,
    }
    attributes = {f"key_{n}": {"text": 'a "quoted" } brace ' * 4, "n": [n, 1.5, None]} for n in range(20)}
    resource = json.dumps({"type": "terraform_data", "instances": [{"attributes": attributes}]}, **style)
    resource = resource.replace("\n", "\n    ")
    resources = (",\n    " if indent else ",").join([resource] * (mebibytes * MIB // len(resource)))
    return (json.dumps(document, **style).replace('"@"', resources) + "\n").encode()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """For the modules that import it."""
    monkeypatch.setattr("outpub.remote.retries.FIRST_PAUSE", 0.001)


def failing(times, reply):
    """A Front's fault that passes."""
    left = iter(range(times))
    return lambda request, handler: handler(request) if next(left, None) is None else reply


def assert_same_as_output_json(snapshot, program, folder, env=None):
    printed = folder / "printed.json"
    printed.write_text(run(program, "output", "-json", cwd=folder, env=env).stdout, encoding="utf-8")
    assert snapshot.outputs and snapshot.outputs == read(printed).outputs
    assert snapshot.owner.lineage and snapshot.owner.serial
