"""`check` finds readers through real helm, kustomize and an API server, and agrees with ESO."""

import json

import pytest
import yaml

from tests.estate import DB, check, deployment, external_secret, parameter, reading, state_of
from tests.lab.eso import data_of
from tests.lab.programs import need, run

SSM = {"aws_ssm_parameter.db": parameter("/prod/db")}


def found(report):
    return [
        (link["verdict"], link["reader"], link["location"], link["workloads"]) for link in report["links"]
    ]


def write_chart(outpub, folder="gitops/chart"):
    outpub.write(f"{folder}/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    outpub.write(f"{folder}/values.yaml", "env: prod\nfield: password\n")
    template = (
        reading("/ENV/db", "FIELD", "db")
        .replace("ENV", "{{ .Values.env }}")
        .replace("FIELD", "{{ .Values.field }}")
    )
    outpub.write(f"{folder}/templates/secret.yaml", template + deployment(label="api"))


def test_a_chart_is_rendered_and_a_broken_one_hides_no_other(outpub):
    need("helm")
    write_chart(outpub)
    write_chart(outpub, "gitops/bad")
    outpub.write("gitops/bad/templates/more.yaml", "{{ nonsense }}")
    report = check(outpub, SSM, "", code=0)
    ((verdict, reader, location, workloads),) = found(report)
    assert (verdict, reader, workloads) == ("ok", "db", ["Deployment api"])
    assert (
        location.startswith("gitops/chart/templates/secret.yaml:") and "gitops/bad" in report["unreadable"][0]
    )
    rendered = run("helm", "template", "gitops/chart", "--set", "field=gone").stdout
    assert (
        "shop/templates/secret.yaml"
        in outpub("check", "rds.tfstate", "--readers", "-", stdin=rendered, code=3).stdout
    )


def test_a_config_names_a_charts_values_for_each_environment_of_a_fleet(outpub):
    need("helm")
    write_chart(outpub, "chart")
    outpub.write("rds.tfstate", state_of(SSM))
    outpub.write("chart/dev.yaml", "field: gone\n")
    outpub.write("chart/prod.yaml", "{}\n")
    readers = [{"helm": "chart", "values": ["${env}.yaml"], "namespace": "apps"}]
    config = {
        "version": 1,
        "environments": {"dev": {}, "prod": {}},
        "sources": {"rds": "rds.tfstate"},
        "readers": readers,
    }
    outpub.write("outpub.yaml", json.dumps(config))
    links = outpub("check", "--all-envs", "--format", "json", code=3).json["links"]
    assert [(link["env"], link["verdict"], link["reader"]) for link in links] == [
        ("dev", "broken", "apps/db"),
        ("prod", "ok", "apps/db"),
    ]
    outpub("check", "--env", "prod")


def test_an_overlay_is_judged_as_it_is_built_and_not_by_its_base(outpub):
    need("kustomize")
    outpub.write(
        "gitops/base/all.yaml", reading("/prod/db", "SET-BY-OVERLAY", "db") + deployment(label="api")
    )
    outpub.write("gitops/base/kustomization.yaml", "resources: [all.yaml]\n")
    patch = [{"op": "replace", "path": "/spec/data/0/remoteRef/property", "value": "password"}]
    patches = [{"target": {"kind": "ExternalSecret"}, "patch": json.dumps(patch)}]
    outpub.write(
        "gitops/prod/kustomization.yaml",
        yaml.dump({"namespace": "shop", "resources": ["../base"], "patches": patches}),
    )
    ((verdict, reader, _, workloads),) = found(check(outpub, SSM, "", code=0))
    assert (verdict, reader, workloads) == ("ok", "shop/db", ["Deployment shop/api"])


@pytest.mark.xdist_group("cluster")
def test_live_readers_are_judged_as_eso_then_treats_them(eso, outpub, open_backend, scope):
    backend, namespace = open_backend("vault2"), eso.kube.namespace()
    backend.put_foreign(scope, None, DB)
    store = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": eso.secret_store(backend)}}
    specs = {
        "plain": {"data": [{"secretKey": "VALUE", "remoteRef": {"key": scope, "property": "password"}}]},
        "lacking": {"data": [{"secretKey": "VALUE", "remoteRef": {"key": scope, "property": "pasword"}}]},
    }
    if eso.is_real:
        forms = [
            (f"/{scope}", "tls.ca"),
            (f"secret/data/{scope}", "a.b"),
            (f"secret/{scope}", "host"),
            (scope, "tls.x"),
        ]
        for number, (key, field) in enumerate(forms):
            specs[f"form{number}"] = {
                "data": [{"secretKey": "VALUE", "remoteRef": {"key": key, "property": field}}]
            }
        extract = {"extract": {"key": scope}}
        specs["rewritten"] = {
            "dataFrom": [extract | {"rewrite": [{"regexp": {"source": "^host$", "target": "VALUE"}}]}]
        }
        for name in ("host", "hots"):
            specs[name] = {
                "dataFrom": [extract],
                "target": {"template": {"data": {"VALUE": f"{{{{ .{name} }}}}"}}},
            }
    for name, spec in specs.items():
        eso.kube.apply(yaml.safe_load(external_secret(store | spec, f"{namespace}/{name}")))
        eso.kube.apply(yaml.safe_load(deployment(label=f"{namespace}/{name}", secret=name)))
    resource = {"mount": "secret", "name": scope, "data_json": DB}
    outpub.write("rds.tfstate", state_of({"vault_kv_secret_v2.db": resource}))

    links = outpub("check", "rds.tfstate", "--cluster", "--format", "json", env=eso.kube.env, code=3).json[
        "links"
    ]

    for name in specs:
        own = [link for link in links if link["reader"] == f"{namespace}/{name}"]
        assert own[0]["workloads"] == [f"Deployment {namespace}/{name}"] and own[0]["location"] == "cluster"
        if own[0]["verdict"] == "broken":
            eso.settled(name, namespace, "SecretSyncedError")
        else:
            assert own[0]["verdict"] == "ok" and "VALUE" in data_of(eso.secret(name, namespace))
