"""A hostile or careless repository is safe to check, and its faults hide nothing else."""

import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from outpub.estate.rendering import programs
from tests.deployers import (
    CHART,
    application,
    application_set,
    application_spec,
    kustomization,
    reads,
    report_of,
    write,
)
from tests.estate import deployment, parameter, plan_of, reading
from tests.lab.argocd import commit
from tests.lab.programs import need, run

pytestmark = pytest.mark.slow

SOUND = {"sound/db.yaml": reading("/sound"), "sound.yaml": application("sound", {"path": "sound"})}
OUTSIDE = reading("/outside", label="a/outside")


@pytest.fixture(autouse=True)
def real_programs():
    need("helm")
    need("kustomize")


def chart_with(template):
    return {"bad": CHART | {"templates/all.yaml": template}, "bad.yaml": application("bad", {"path": "bad"})}


def many(name):
    return {"list": {"elements": [{name: str(number)} for number in range(100)]}}


MILLION = {"matrix": {"generators": [many("a"), {"matrix": {"generators": [many("b"), many("c")]}}]}}
FAULTS = {
    "applications in a cycle": (
        {"a/b.yaml": application("b", {"path": "b"}), "b/a.yaml": application("a", {"path": "a"})},
        "This cycle is followed once",
    ),
    "overlays in a cycle": (
        {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"},
        "include each other",
    ),
    "a chart that deploys itself under new names": (
        chart_with(application("x{{ .Release.Name }}", {"path": "bad"})),
        "deploys itself again and again",
    ),
    "a million combinations": (
        {
            "set.yaml": application_set(
                "set", [MILLION], "{{a}}-{{b}}-{{c}}", application_spec({"path": "nowhere"})
            )
        },
        "limit of 2,000 combinations",
    ),
    "a render without end": (
        chart_with("{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"),
        "longer than the limit",
    ),
    "endless output": (
        chart_with('{{ range until 3000 }}# {{ repeat 1000 "x" }}\n{{ end }}a: b'),
        "prints more than the limit",
    ),
    "a path that leaves": (
        {"bad.yaml": application("bad", {"path": "../outside"})},
        "leads out of the repository",
    ),
    "a Flux path that leaves": (
        {"bad.yaml": kustomization("bad", "./a/../../outside")},
        "leads out of the repository",
    ),
    "a values file that leaves": (
        {
            "bad": CHART,
            "bad.yaml": application(
                "bad", {"path": "bad", "helm": {"valueFiles": ["../../outside/db.yaml"]}}
            ),
        },
        "leads out of the repository",
    ),
    "a base that leaves": (
        {"a/kustomization.yaml": "resources: [../../outside/db.yaml]"},
        "leads out of the repository",
    ),
    "a generator's file that leaves": (
        {"a/kustomization.yaml": "secretGenerator: [{name: a, files: [k=../../outside/db.yaml]}]"},
        "leads out of the repository",
    ),
    "aliases that multiply": (
        {
            "bad.yaml": "secret: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
        },
        "aliases here expand too far",
    ),
    "folders nested too deep": ({"/".join("d" * 70) + "/x.yaml": ""}, "more than 64 folders deep"),
}


@pytest.mark.parametrize(("files", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_gets_a_message_and_hides_nothing(outpub, monkeypatch, files, message):
    if message.startswith("longer"):
        monkeypatch.setattr(programs, "DEADLINE", 2)
    monkeypatch.setattr(programs, "LARGEST_OUTPUT", 2**20)
    outpub.write("../outside/db.yaml", OUTSIDE)
    report = report_of(outpub, SOUND | files)
    assert any(message in each for each in report["unreadable"]), report["unreadable"]
    assert ("billing/db", "/sound") in reads(report) and ("a/outside", "/outside") not in reads(report)


@pytest.mark.parametrize("link", ["sound/more.yaml", "more", "bad/templates/more.yaml"])
def test_a_link_that_leaves_the_repository_is_not_followed(outpub, link):
    file = outpub.write("../outside/db.yaml", OUTSIDE)
    write(outpub, chart_with(""))
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(file if link.endswith(".yaml") else file.parent)
    report = report_of(outpub, SOUND)
    assert reads(report) == [("billing/db", "/sound")] and link in " ".join(report["unreadable"])


def test_a_manifests_text_is_never_an_option_and_no_plugin_runs(outpub):
    script = outpub.write("run.sh", f"#!/bin/sh\ntouch {outpub.folder}/ran\ncat\n")
    script.chmod(0o755)
    option = f"--post-renderer={script}"
    helm = {
        "releaseName": option,
        "parameters": [{"name": option, "value": "x"}, {"name": "stage", "value": f"a,name={option}"}],
    }
    function = {
        "apiVersion": "a.example/v1",
        "kind": "A",
        "metadata": {
            "name": "a",
            "annotations": {"config.kubernetes.io/function": f"exec: {{path: {script}}}"},
        },
    }
    files = {
        "chart": CHART,
        "apps.yaml": application("a", {"path": "chart", "helm": helm}, namespace=option)
        + application("b", {"path": "--help"}),
        "--help/kustomization.yaml": "{namePrefix: p-, generators: [function.yaml], resources: [db.yaml]}",
        "--help/function.yaml": function,
        "--help/db.yaml": reading("/built", label="db"),
    }
    entries = [entry for _, entry in reads(report_of(outpub, files, code=None))]
    assert entries == [f"/a,name={option}/db", "/built"] and not Path("ran").exists()


def test_a_missing_helm_is_said_once_and_stops_a_removal(outpub):
    files = SOUND | {
        "chart": CHART,
        "apps.yaml": "".join(application(name, {"path": "chart"}) for name in "abc"),
    }
    write(outpub, files)
    env = {"PATH": str(Path(shutil.which("outpub")).parent)}
    (said,) = outpub("check", "--readers", ".", "--format", "json", env=env).json["unreadable"]
    assert said.startswith("helm: it is not on PATH") and "helm.sh/docs/intro/install" in said
    plan = outpub.write("../plan.json", plan_of({"aws_ssm_parameter.a": parameter("/default/db")}, {}))
    assert (
        "may read that could not be read"
        in outpub("check", "--readers", ".", "--tfplan", plan, env=env, code=1).stderr
    )


def test_equal_renders_run_once_and_leave_nothing_on_disk(outpub, tmp_path):
    shim = outpub.write(
        "../bin/helm", f'#!/bin/sh\necho run >> {tmp_path}/runs\nexec {shutil.which("helm")} "$@"\n'
    )
    shim.chmod(0o755)
    (tmp_path / "scratch").mkdir()
    same = {"path": "chart", "helm": {"releaseName": "till"}}
    write(outpub, {"chart": CHART, "apps.yaml": application("east", same) + application("west", same)})
    env = {"PATH": f"{shim.parent}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(tmp_path / "scratch")}
    links = outpub.process("check", "--readers", ".", "--format", "json", env=env).json["links"]
    assert [link["env"] for link in links] == ["east", "west"]
    assert (tmp_path / "runs").read_text() == "run\n" and not list((tmp_path / "scratch").iterdir())


@pytest.fixture
def chart_repository(outpub, tmp_path):
    """Its address, and the paths that it was asked for."""
    write(outpub, CHART, "../published")
    folder, asked = tmp_path / "served", []
    run("helm", "package", tmp_path / "published", "--destination", folder)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        run("helm", "repo", "index", folder, "--url", url)
        Thread(target=server.serve_forever, daemon=True).start()
        yield url, asked
        server.shutdown()


def test_a_pull_request_cannot_grant_itself_the_network_in_its_config(outpub, chart_repository):
    url, asked = chart_repository
    write(outpub, SOUND)
    commit(outpub.folder)
    outpub.write("../served/base.yaml", reading("/base", label="a/base"))
    config = "{version: 1, readers: [sound, {kustomize: overlay}]}"
    write(outpub, {"outpub.yaml": config, "overlay/kustomization.yaml": {"resources": [f"{url}/base.yaml"]}})
    assert len(outpub("check", "--base", "HEAD", "--format", "json").json["not_fetched"]) == 1 and not asked
    assert ("a/base", "/base") in reads(outpub("check", "--format", "json").json)


def test_a_pull_request_is_judged_without_the_credentials_for_a_remote_state(outpub, chart_repository):
    config = {"version": 1, "sources": {"eks": f"{chart_repository[0]}/state"}, "readers": ["apps"]}
    write(outpub, {"outpub.yaml": config, "apps/all.yaml": reading("/db") + deployment()})
    commit(outpub.folder)
    assert "source eks" in outpub("check", "--base", "HEAD", "--format", "json").json["unreadable"][0]
    outpub("check", code=1)
    outpub.write("apps/all.yaml", deployment())
    outpub("check", "--base", "HEAD", code=3)


def test_only_fetch_reaches_a_chart_repository(outpub, chart_repository):
    url, asked = chart_repository
    dependency = {"name": "shop", "version": "1.0.0", "repository": url}
    files = SOUND | {
        "remote.yaml": application(
            "remote", {"chart": "shop", "targetRevision": "1.0.0", "helm": {"values": "stage: far"}}, url=url
        ),
        "wrapper/Chart.yaml": {
            "apiVersion": "v2",
            "name": "wrapper",
            "version": "1.0.0",
            "dependencies": [dependency],
        },
        "wrapper/values.schema.json": f'{{"$ref": "{url}/schema.json"}}',
        "wrapper.yaml": application("wrapper", {"path": "wrapper"}),
        "overlay/kustomization.yaml": {"namePrefix": "p-", "resources": [f"{url}/base.yaml", "db.yaml"]},
        "overlay/db.yaml": reading("/local", label="a/db"),
    }
    outpub.write("../served/base.yaml", reading("/base", label="a/base"))
    here = [("a/p-db", "/local"), ("billing/db", "/sound")]
    assert reads(report_of(outpub, files)) == here and not asked
    fetched = [("a/p-base", "/base"), *here, ("shop/remote", "/far/db"), ("shop/wrapper", "/default/db")]
    report = report_of(outpub, {}, "--fetch")
    assert (reads(report), report["not_fetched"]) == (fetched, [])
    assert not Path("wrapper/charts").exists()
