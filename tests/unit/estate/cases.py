"""Judges manifests and resources as `check` does, but with no file and no process."""

import json
from io import BytesIO
from textwrap import dedent

import yaml

from outpub.check.links import link_of
from outpub.estate.diff import changed
from outpub.estate.facts import Unread
from outpub.estate.graph import Expectations, Graph
from outpub.estate.judge import judge
from outpub.estate.places import InStore
from outpub.estate.readers import Readers
from outpub.estate.rendering.jobs import Destination, Piece
from outpub.estate.rendering.locating import in_file
from outpub.estate.rendering.reading import read
from outpub.estate.terraform import TYPES, before_and_after, kept_of, origin_in
from outpub.sources.formats.documents import find_documents
from outpub.sources.formats.resources import Reducer
from tests.estate import DB, manifest, parameter, plan_of, secret_store, state_of
from tests.lab.product import CANARY, assert_no_secret

ACCOUNT, OTHER_ACCOUNT = "111122223333", "444455556666"
SSM = secret_store({"aws": {"service": "ParameterStore", "region": "eu-west-1"}})
MANAGER = secret_store({"aws": {"service": "SecretsManager", "region": "eu-west-1"}})
VAULT = secret_store({"vault": {"path": "kv", "version": "v2"}})
GCP = secret_store({"gcpsm": {"projectID": "acme"}})
AZURE = secret_store({"azurekv": {"vaultUrl": "https://acme.vault.azure.net"}})
RENAMED = json.dumps({"host": "db.example", "passwd": CANARY, "tls": {"ca": CANARY}, "a.b": 1})


def in_ssm(name="/shop/db", value=DB, label="db", account=ACCOUNT, **more):
    arn = f"arn:aws:ssm:eu-west-1:{account}:parameter{name}"
    return {f"aws_ssm_parameter.{label}": parameter(name, value, arn=arn, **more)}


def in_manager(name="shop/db", value=DB, label="db"):
    arn = f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:{name}-AbCdEf"
    version = {"secret_id": arn, "secret_string": value, "version_stages": ["AWSCURRENT"]}
    made = {f"aws_secretsmanager_secret.{label}": {"name": name, "arn": arn}}
    return made | ({f"aws_secretsmanager_secret_version.{label}": version} if value else {})


def in_vault(name="shop/db", value=DB, label="db", **more):
    return {f"vault_kv_secret_v2.{label}": {"mount": "kv", "name": name, "data_json": value, **more}}


def in_gcp(name="db", value=DB, **more):
    version = {"secret": f"projects/acme/secrets/{name}", "secret_data": value, "enabled": True, **more}
    made = {"google_secret_manager_secret.db": {"secret_id": name, "project": "acme", **more}}
    return made | ({"google_secret_manager_secret_version.db": version} if value else {})


def in_azure(name="db", value=DB, kind="secret"):
    return {f"azurerm_key_vault_{kind}.db": {"name": name, "key_vault_id": "/vaults/acme", "value": value}}


def kube(api, kind, label, body):
    """An object whose parts beside its metadata are given as YAML."""
    return manifest(kind, label, api, **yaml.safe_load(dedent(body)))


def secret(*keys, label="billing/db"):
    return manifest("Secret", label, "v1", stringData=dict.fromkeys(keys, CANARY))


def pod(spec, label="billing/api"):
    return manifest("Deployment", label, "apps/v1", spec={"template": {"spec": yaml.safe_load(dedent(spec))}})


def said_by(text, file="all.yaml", unit="", **destination):
    """The facts of the manifests, and what is reported as unread."""
    piece = Piece(text, file, in_file(file), unit)
    return read(piece, Destination(**destination), follows=False).facts


def moments_of(text, source="state"):
    """The facts of a state or a plan, before and after."""
    reducer = Reducer(lambda each: kept_of(each, origin_in(source, each.address)), TYPES)
    before, after = before_and_after(find_documents(BytesIO(text.encode()), reducer).scan, source)
    return before.facts, after.facts


def graph_of(*parts, **expectations):
    """Each part is manifests as text, a state's resources, or a list of facts."""
    facts = []
    for part in parts:
        if isinstance(part, dict):
            part = moments_of(state_of(part))[0]
        facts += said_by(part) if isinstance(part, str) else part
    facts = [each for each in facts if not isinstance(each, Unread)]
    return Graph(facts, (), Expectations(**expectations))


class Report:
    def __init__(self, findings):
        self.findings = [each for each in findings if each.is_shown]
        self.links = [link_of(each, "the plan", (), None) for each in self.findings]
        assert_no_secret(repr(self.links))
        for finding, link in zip(self.findings, self.links, strict=True):
            assert bool(link.entry) == isinstance(finding.need.place, InStore)
            assert bool(link.problem) == (link.verdict in ("broken", "unknown"))
            assert "None" not in f"{link.location} {link.problem or ''}".replace("Policy None", "")

    @property
    def verdicts(self):
        """Each link as `ok` or `broken NO_FIELD`. One that a change may break starts with `risk`."""
        return sorted(map(_in_short, self.findings))

    @property
    def changes(self):
        """The same for those that a change breaks or may break."""
        return sorted(
            _in_short(each)
            for each in self.findings
            if each.by_change and (each.is_broken or each.is_at_risk)
        )

    @property
    def text(self):
        return repr(self.links)


def _in_short(finding):
    verdict = "risk" if finding.is_at_risk else finding.verdict.value
    return f"{verdict} {finding.reason.cause.name}" if finding.reason else verdict


def checked(*parts, **expectations):
    return Report(judge(graph_of(*parts, **expectations)).findings)


def changing(before, after, *unchanged, **expectations):
    """The report on a change of manifests or, for two sets of resources, on the plan between them."""
    if isinstance(before, dict):
        before, after = moments_of(plan_of(before, after))
    graphs = (graph_of(each, *unchanged, **expectations) for each in (before, after))
    return Report(changed(*map(judge, graphs)))


def planned(plan, *unchanged, **expectations):
    return changing(*moments_of(plan), *unchanged, **expectations)


def is_spared(entry, *parts, field=None):
    """Whether a prune finds a reader of the entry."""
    return bool(Readers([graph_of(*parts)]).of(entry, field))
