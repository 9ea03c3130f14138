"""A stand-in for the External Secrets Operator's controller, for where the real one is not installed.

It knows only the manifests that outpub generates and their like, and fails an ExternalSecret that asks for more.
The tests that use it also run against the real controller, which keeps it honest.
Its rules are those of ESO v2.9.0:
https://github.com/external-secrets/external-secrets/tree/v2.9.0/pkg/controllers/externalsecret
"""

import hashlib
import json
import os
import re
import sys
import threading
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime

import requests

from tests.fakes.aws import moto_client

ESO = "apis/external-secrets.io/v1"
MANAGED = "reconcile.external-secrets.io/managed"
DATA_HASH = "reconcile.external-secrets.io/data-hash"
_ACTION = re.compile(r'\s*(?:\.(\w+)|index \. "([^"]*)"|"(\{\{?)")\s*((?:\| \w+\s*)*)')
_FUNCTIONS = {
    "toJson": json.dumps,
    "mustFromJson": json.loads,
    "b64enc": lambda text: b64encode(text.encode()).decode(),
}


class Failed(Exception):
    """Becomes the message of a Ready condition that is False."""


def digest(data):
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:56]


def render(template, inputs):
    """Go's text/template with missingkey=error, under which `index` still gives an empty string."""

    def evaluate(match):
        action = _ACTION.fullmatch(match[1])
        if not action or (action[1] and action[1] not in inputs):
            raise Failed("could not update secret")
        text = action[3] or inputs.get(action[1] or action[2], "")
        for name in re.findall(r"\w+", action[4]):
            if name not in _FUNCTIONS:
                raise Failed("could not update secret")
            text = _FUNCTIONS[name](text)
        return text

    return re.sub(r"\{\{(.*?)(?:\}\}|\Z)", evaluate, template, flags=re.DOTALL)


def filled(secret, external, inputs):
    """The Secret after a sync, as in externalsecret_controller_template.go."""
    secret, name, target = deepcopy(secret), external["metadata"]["name"], external["spec"]["target"]
    metadata, template = secret["metadata"], target.get("template")
    data = secret.setdefault("data", {})
    # It first takes back whatever it wrote before, which the API records under its field manager.
    for entry in metadata.get("managedFields", []):
        if entry["manager"] == manager(name):
            fields = entry["fieldsV1"] | entry["fieldsV1"].get("f:metadata", {})
            for section, holder in (("data", secret), ("labels", metadata), ("annotations", metadata)):
                for key in fields.get(f"f:{section}", {}):
                    holder.get(section, {}).pop(key.removeprefix("f:"), None)
    if "Merge" not in target["creationPolicy"]:
        data.clear()
    texts = {key: render(text, inputs) for key, text in (template or {}).get("data", {}).items()}
    if not texts or template["mergePolicy"] == "Merge":
        texts = inputs | texts
    data |= {key: b64encode(text.encode()).decode() for key, text in texts.items()}
    for section in ("labels", "annotations"):
        if template is None:
            added = external["metadata"].get(section, {})
        else:
            added = {k: render(v, inputs) for k, v in template.get("metadata", {}).get(section, {}).items()}
        metadata[section] = metadata.get(section, {}) | added
    if template and "type" in template:
        secret["type"] = template["type"]
    if any(owner["name"] != name for owner in metadata.get("ownerReferences", [])):
        raise Failed("target is owned by another ExternalSecret")
    metadata["ownerReferences"] = [owned_by(external)] if target["creationPolicy"] == "Owner" else []
    metadata["labels"][MANAGED] = "true"
    metadata["annotations"][DATA_HASH] = digest(data)
    return secret


def target_name(external):
    return external["spec"]["target"].get("name") or external["metadata"]["name"]


def manager(name):
    return f"externalsecrets.external-secrets.io/{name}"


def owned_by(owner):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}


def version_of(external):
    metadata = external["metadata"]
    return f"{metadata['generation']}-{digest([metadata.get('labels'), metadata.get('annotations')])}"


def is_due(external, secret):
    status, spec = external.get("status", {}), external["spec"]
    if status.get("syncedResourceVersion") != version_of(external):
        return True
    parts = re.findall(r"(\d+)([hms])", spec["refreshInterval"])
    interval = sum(int(count) * {"h": 3600, "m": 60, "s": 1}[unit] for count, unit in parts)
    if time.time() > datetime.fromisoformat(status["refreshTime"]).timestamp() + interval:
        return True
    # It watches only Secrets that it has labelled, and never repairs an orphan between refreshes.
    if spec["target"]["creationPolicy"] == "Orphan" or status["conditions"][0]["reason"] == "SecretMissing":
        return False
    return not secret or secret["metadata"].get("annotations", {}).get(DATA_HASH) != digest(
        secret.get("data", {})
    )


def selects(selector, labels):
    def holds(rule):
        is_listed = rule["key"] in labels and labels[rule["key"]] in rule.get("values", labels.values())
        return is_listed == (rule["operator"] in ("In", "Exists"))

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(map(holds, selector.get("matchExpressions", [])))


class StandIn:
    def __init__(self, url, token, ca):
        self.url = url
        self.options = {"headers": {"Authorization": f"Bearer {token}"}, "verify": ca}
        self.session = requests.Session()
        self.changed = threading.Event()

    def api(self, method, path, body=None, **query):
        reply = self.session.request(method, f"{self.url}/{path}", json=body, params=query, **self.options)
        if reply.status_code == 404 and method in ("GET", "DELETE"):
            return None
        if reply.status_code == 422:
            raise Failed("could not update secret")
        reply.raise_for_status()
        return reply.json()

    def watch(self, path):
        while True:
            with suppress(requests.RequestException):
                for _ in requests.get(f"{self.url}/{path}?watch", stream=True, **self.options).iter_lines():
                    self.changed.set()
            time.sleep(1)

    def run(self):
        kinds = ("externalsecrets", "clusterexternalsecrets", "clustersecretstores")
        for path in (*(f"{ESO}/{kind}" for kind in kinds), "api/v1/secrets", "api/v1/namespaces"):
            threading.Thread(target=self.watch, args=[path], daemon=True).start()
        while True:
            self.changed.wait(2)
            self.changed.clear()
            # A conflict, or an object that has just gone: the next round sees what is there now.
            for store in self.api("GET", f"{ESO}/clustersecretstores")["items"]:
                with suppress(requests.HTTPError):
                    self.accept(store)
            for fanned in self.api("GET", f"{ESO}/clusterexternalsecrets")["items"]:
                with suppress(requests.HTTPError):
                    self.fan_out(fanned)
            secrets = {
                (secret["metadata"]["namespace"], secret["metadata"]["name"]): secret
                for secret in self.api("GET", "api/v1/secrets")["items"]
            }
            for external in self.api("GET", f"{ESO}/externalsecrets")["items"]:
                secret = secrets.get((external["metadata"]["namespace"], target_name(external)))
                if is_due(external, secret):
                    with suppress(requests.HTTPError):
                        self.reconcile(external)

    def accept(self, store):
        """Argo CD's next wave waits for this. The real controller would first try to log in."""
        if "status" not in store:
            store["status"] = {"conditions": [{"type": "Ready", "status": "True", "reason": "Valid"}]}
            self.api("PUT", f"{ESO}/clustersecretstores/{store['metadata']['name']}/status", store)

    def fan_out(self, fanned):
        spec, name = fanned["spec"], fanned["spec"]["externalSecretName"]
        force = fanned["metadata"].get("annotations", {}).get("external-secrets.io/force-sync")
        annotations = {"external-secrets.io/force-sync": force} if force else {}
        chosen = [
            namespace["metadata"]["name"]
            for namespace in self.api("GET", "api/v1/namespaces")["items"]
            if any(selects(each, namespace["metadata"]["labels"]) for each in spec["namespaceSelectors"])
        ]
        for namespace in chosen:
            path = f"{ESO}/namespaces/{namespace}/externalsecrets"
            old = self.api("GET", f"{path}/{name}")
            new = old or {"apiVersion": fanned["apiVersion"], "kind": "ExternalSecret", "metadata": {}}
            new["metadata"] |= {
                "name": name,
                "annotations": annotations,
                "ownerReferences": [owned_by(fanned)],
            }
            new["spec"] = spec["externalSecretSpec"]
            self.api(*(("PUT", f"{path}/{name}") if old else ("POST", path)), new)
        fanned["status"] = {
            "externalSecretName": name,
            "provisionedNamespaces": chosen,
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        self.api("PUT", f"{ESO}/clusterexternalsecrets/{fanned['metadata']['name']}/status", fanned)

    def reconcile(self, external):
        metadata, status = external["metadata"], external.setdefault("status", {})
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        try:
            ready = {"status": "True", "reason": self.sync(external)}
            status |= {"refreshTime": now, "syncedResourceVersion": version_of(external)}
        except Failed as failure:
            ready = {"status": "False", "reason": "SecretSyncedError", "message": str(failure)}
        if not ready.items() <= status.get("conditions", [{}])[0].items():
            status["conditions"] = [{"type": "Ready", "lastTransitionTime": now, **ready}]
        path = f"{ESO}/namespaces/{metadata['namespace']}/externalsecrets/{metadata['name']}/status"
        self.api("PUT", path, external)

    def sync(self, external):
        """Gives the Ready condition's reason."""
        metadata, target = external["metadata"], external["spec"]["target"] | {"name": target_name(external)}
        inputs, path = self.fetch(external), f"api/v1/namespaces/{metadata['namespace']}/secrets"
        secret = self.api("GET", f"{path}/{target['name']}")
        if not inputs and target["deletionPolicy"] == "Delete":
            self.api("DELETE", f"{path}/{target['name']}")
            return "SecretDeleted"
        if secret is None and target["creationPolicy"] == "Merge":
            return "SecretMissing"
        if target["creationPolicy"] != "None":
            wanted = filled(secret or {"metadata": {"name": target["name"]}}, external, inputs)
            method, path = ("PUT", f"{path}/{target['name']}") if secret else ("POST", path)
            self.api(method, path, wanted, fieldManager=manager(metadata["name"]))
        return "SecretSynced"

    def fetch(self, external):
        spec, namespace = external["spec"], external["metadata"]["namespace"]
        is_namespaced = spec["secretStoreRef"]["kind"] == "SecretStore"
        stores = f"namespaces/{namespace}/secretstores" if is_namespaced else "clustersecretstores"
        store, inputs = self.api("GET", f"{ESO}/{stores}/{spec['secretStoreRef']['name']}"), {}
        try:
            for item in spec["data"]:
                remote, provider = item["remoteRef"], store["spec"]["provider"]
                read = self.read_vault if "vault" in provider else self.read_aws
                text = read(*provider.values(), remote["key"])
                if text is None and spec["target"]["deletionPolicy"] != "Retain":
                    continue
                # A missing property is an error under every policy.
                text = json.loads(text)[remote["property"]] if "property" in remote else text + ""
                text = text if isinstance(text, str) else json.dumps(text)
                is_encoded = remote.get("decodingStrategy") == "Base64"
                inputs[item["secretKey"]] = b64decode(text, validate=True).decode() if is_encoded else text
        except (KeyError, TypeError, ValueError):
            raise Failed("could not get secret data from provider") from None
        return inputs

    def read_aws(self, provider, key):
        if provider["service"] == "ParameterStore":
            ssm = moto_client(os.environ["AWS_SSM_ENDPOINT"], "ssm", provider["region"])
            with suppress(ssm.exceptions.ParameterNotFound):
                return ssm.get_parameter(Name=key, WithDecryption=True)["Parameter"]["Value"]
            return None
        client = moto_client(os.environ["AWS_SECRETSMANAGER_ENDPOINT"], "secretsmanager", provider["region"])
        try:
            return client.get_secret_value(SecretId=key)["SecretString"]
        except client.exceptions.ResourceNotFoundException:
            return None
        except client.exceptions.InvalidRequestException:  # scheduled for deletion
            raise Failed("could not get secret data from provider") from None

    def read_vault(self, provider, key):
        """providers/v1/vault/client_get.go: the mount and data/ are taken off the key once, and put back."""
        login, mount = provider["auth"]["tokenSecretRef"], provider["path"]
        token = self.api("GET", f"api/v1/namespaces/{login['namespace']}/secrets/{login['name']}")
        infix = "data/" if provider["version"] == "v2" else ""
        path = f"{mount}/{infix}{key.removeprefix(f'{mount}/').removeprefix(infix)}"
        headers = {"X-Vault-Token": b64decode(token["data"][login["key"]])}
        reply = self.session.get(f"{provider['server']}/v1/{path}", headers=headers)
        if reply.status_code == 404:
            return None
        return json.dumps(reply.json()["data"]["data"] if infix else reply.json()["data"])


if __name__ == "__main__":
    StandIn(os.environ["STAND_IN_URL"], os.environ["STAND_IN_TOKEN"], sys.argv[1]).run()
