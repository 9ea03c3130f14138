import sys

import pytest
import yaml

from outpub.verify import refresh as refresh_module
from outpub.verify.cluster import LiveCluster
from tests.e2e.live_site import ROTATED, Site
from tests.lab.argocd import commit
from tests.lab.eso import data_of
from tests.lab.product import CANARY, Secret, state
from tests.lab.programs import free_port, wait_for

pytestmark = pytest.mark.xdist_group("cluster")
TWO = "secrets:\n  NS/db: {data: {PASSWORD: rds.password}}\n  NS/web: {data: {HOST: rds.host}}\n"


@pytest.fixture
def site(outpub, eso, open_backend, scope):
    return Site(outpub, eso, open_backend("vault2"), scope)


def held(site, name="db"):
    return data_of(site.kube.get("secret", name, site.namespace))


def version(site, name):
    return site.kube.get("externalsecret", name, site.namespace)["metadata"]["resourceVersion"]


def test_just_the_secrets_that_changed_are_refreshed_and_waited_for(site):
    site.deploy(TWO)
    untouched = version(site, "web")
    site.set_outputs(password=Secret(ROTATED), tier="tin")
    assert site.outpub("apply", "--refresh", "--format", "json").json["refreshed"] == [f"{site.namespace}/db"]
    assert held(site) == {"PASSWORD": ROTATED}
    assert "Nothing to refresh." in site.outpub("apply", "--refresh").stdout
    assert version(site, "web") == untouched


def test_what_is_not_synced_yet_is_a_warning_and_the_rest_still_rotates(site):
    site.deploy(TWO)
    site.declare(TWO.replace("data: {", "data: {TIER: rds.tier, ") + "  NS/new: {all: rds}\n")
    site.set_outputs(password=Secret(ROTATED), tier="tin")
    done = site.outpub("apply", "--refresh")
    assert "/new is not in the cluster" in done.stderr and "does not fetch TIER" in done.stderr
    assert f"Refreshed: {site.namespace}/db." in done.stdout
    assert held(site) == {"PASSWORD": ROTATED}


@pytest.mark.parametrize("secrets", [["get"], ["watch"]], ids=["reading Secrets", "by status alone"])
def test_a_rerun_finishes_a_refresh_that_failed(site, secrets):
    site.deploy(TWO)
    site.set_outputs(password=Secret(ROTATED))
    failed = site.outpub(
        "apply", "--refresh", code=1, env=site.account(externalsecrets=["get"], secrets=secrets)
    )
    assert "1 updated" in failed.stdout and "cannot patch" in failed.stderr and "again" in failed.stderr
    assert held(site) == {"PASSWORD": CANARY}
    done = site.outpub(
        "apply", "--refresh", env=site.account(externalsecrets=["get", "patch"], secrets=secrets)
    )
    assert held(site) == {"PASSWORD": ROTATED}
    assert ("status alone" in done.stderr) == ("get" not in secrets)


def test_a_secret_that_keeps_its_old_value_times_out(outpub, eso, open_backend, scope, monkeypatch):
    monkeypatch.setattr(refresh_module, "ASK_AGAIN_AFTER", 0.3)
    site = Site(outpub, eso, open_backend("ssm"), scope)
    site.deploy(TWO)
    # outpub now writes to another region than the one that the SecretStore reads.
    outpub.write("outpub.yaml", (outpub.folder / "outpub.yaml").read_text().replace("eu-west-1", "us-east-1"))
    site.set_outputs(password=Secret(ROTATED))
    done = site.outpub("apply", "--refresh", "--refresh-timeout", 1, code=1)
    assert f"{site.namespace}/db was not refreshed in 1 s" in done.stderr
    assert f"{site.namespace}/db" not in done.stdout.partition("Refreshed")[2]


@pytest.mark.parametrize("eso_version", ["2.9", "0.19"])
def test_argo_cds_application_stays_synced(site, argocd, eso_version):
    if eso_version == "0.19" and not site.eso.is_real:
        pytest.skip("the stand-in does not pass externalSecretMetadata down")
    name, repository = site.namespace, site.outpub.folder / "out"
    site.kubectl("label", "namespace", name, f"team={name}")
    fanned = "  NS: {namespaceSelector: {matchLabels: {team: NS}}, data: {P: rds.password}}\n"
    site.declare(f"eso: {{version: '{eso_version}'}}\n{TWO}{fanned}")
    site.outpub("apply")
    commit(repository)
    argocd.application(name, repository, ".", name)
    argocd.synced(name)
    # Otherwise a difference would be repaired before it was seen.
    manual = '{"spec": {"syncPolicy": null}}'
    site.kube.kubectl("patch", "application", name, "-n", "argocd", "--type=merge", "-p", manual)
    site.until({})

    site.set_outputs(password=Secret(ROTATED))
    assert site.outpub("apply", "--refresh", "--format", "json").json["refreshed"] == [name, f"{name}/db"]
    assert held(site) == {"PASSWORD": ROTATED} and held(site, name) == {"P": ROTATED}
    argocd.refresh(name, "hard")
    assert argocd.status(name)["sync"]["status"] == "Synced"

    site.kubectl("annotate", "--overwrite", "externalsecret", "db", "argocd.argoproj.io/sync-wave=5")
    wait_for(lambda: argocd.status(name)["sync"]["status"] == "OutOfSync", "a real difference to show")
    argocd.remove(name)


def test_an_interrupted_wait_still_reports_what_was_written(site, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    site.deploy(TWO)
    site.set_outputs(password=Secret(ROTATED))
    monkeypatch.setattr(LiveCluster, "ask_for_refresh", interrupt)
    done = site.outpub("apply", "--refresh", code=1)
    assert "1 updated" in done.stdout and "interrupted." in done.stderr


def test_a_refused_run_refreshes_nothing(site):
    site.deploy(TWO)
    before = version(site, "db")
    site.outpub.write("rds.tfstate", state({"password": Secret(ROTATED)}))
    site.outpub("apply", "--refresh", code=3)
    assert version(site, "db") == before


@pytest.mark.parametrize(
    ("lacking", "message"),
    [("extra", "outpub[kubernetes]"), ("kubeconfig", "there is no kubeconfig"), ("API", "does not answer")],
)
def test_nothing_is_written_without_a_way_to_the_cluster(outpub, monkeypatch, lacking, message):
    if lacking == "extra":
        monkeypatch.setitem(sys.modules, "kubernetes", None)
    if lacking == "API":
        kubeconfig = {
            "clusters": [{"name": "a", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
            "current-context": "a",
        }
        outpub.env["KUBECONFIG"] = str(outpub.write("../kubeconfig", yaml.safe_dump(kubeconfig)))
    command = ["apply", "-", "--to", "file://store.json?scope=a", "--out", "out", "--refresh"]
    assert message in outpub(*command, stdin=state({"a": "1"}), code=1).stderr
    assert not list(outpub.folder.iterdir())
