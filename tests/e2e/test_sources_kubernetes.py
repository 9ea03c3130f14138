import random
from base64 import b64encode

import pytest
import yaml

from tests.lab.front import Front, Reply, self_signed
from tests.lab.product import CANARY
from tests.lab.programs import free_port, need, run
from tests.sources import (
    PROGRAMS,
    apply,
    assert_platform,
    assert_same_as_output_json,
    hidden,
    read,
    refusal,
    root_module,
    short_pauses,  # noqa: F401
    texts,
)


@pytest.fixture
def namespace(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    return kube.namespace()


def backend(kube, namespace):
    return f"""terraform {{
      backend "kubernetes" {{
        secret_suffix = "eks"
        namespace = "{namespace}"
        config_path = "{kube.kubeconfig}"
      }}
    }}
    """


def secret_names(kube, namespace):
    return kube.kubectl("get", "secrets", "-n", namespace, "-o", "name").stdout.split()


@pytest.fixture
def edit_kubeconfig(kube, tmp_path, monkeypatch):
    def edit(user=None, **cluster):
        config = yaml.safe_load(kube.kubeconfig.read_text())
        config["users"][0]["user"].update(user or {})
        config["clusters"][0]["cluster"].update(cluster)
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))

    return edit


@pytest.mark.parametrize("program", PROGRAMS)
def test_what_the_kubernetes_backend_wrote_is_read_back(program, kube, namespace, tmp_path):
    folder = root_module(tmp_path / "eks", backend(kube, namespace), "edge")
    assert f"no state at the Secret {namespace}/tfstate-default-eks" in refusal(
        f"kubernetes://{namespace}/eks"
    )
    run(program, "init", cwd=folder)
    assert not read(f"kubernetes://{namespace}/eks").outputs
    run(program, "workspace", "new", "dev", cwd=folder)
    run(program, "apply", "-auto-approve", cwd=folder)
    assert_same_as_output_json(
        read(f"kubernetes://{namespace}/eks?workspace=dev&context=lab"), program, folder
    )
    assert "there is also dev" in refusal(f"kubernetes://{namespace}/eks")
    assert not read(f"kubernetes://{namespace}/eks?workspace=default").outputs
    run(program, "workspace", "select", "default", cwd=folder)
    run(program, "apply", "-auto-approve", cwd=folder)
    assert "there is also dev" in refusal(f"kubernetes://{namespace}/eks")
    assert "holds a state" in refusal(f"kubernetes://{namespace}/secret/tfstate-dev-eks")


def test_a_state_split_over_secrets_is_joined(kube, namespace, tmp_path):
    filler = 'resource "terraform_data" "filler" { triggers_replace = sensitive(file("filler")) }'
    folder = root_module(tmp_path / "eks", backend(kube, namespace) + filler)
    (folder / "filler").write_bytes(b64encode(random.Random(0).randbytes(1_200_000)))
    apply("terraform", folder)
    assert "secret/tfstate-default-eks-part-1" in secret_names(kube, namespace)
    assert_platform(read(f"kubernetes://{namespace}/eks"))
    listed = kube.kubectl("get", "secrets", "-n", namespace, "-l", "tfstate=true", "-o", "json").stdout
    (tmp_path / "listed").write_text(listed)
    assert_platform(read(tmp_path / "listed"))
    kube.kubectl("delete", "secret", "tfstate-default-eks-part-1", "-n", namespace)
    assert "cut short" in refusal(f"kubernetes://{namespace}/eks")


def test_a_unit_is_not_initialised_where_that_would_create_its_state(kube, namespace, tmp_path):
    (tmp_path / "root.hcl").write_text(f"""remote_state {{
      backend = "kubernetes"
      generate = {{ path = "backend.tf", if_exists = "overwrite" }}
      config = {{
        secret_suffix = path_relative_to_include(), namespace = "{namespace}", config_path = "{kube.kubeconfig}"
      }}
    }}""")
    include = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
    vpc, eks = root_module(tmp_path / "vpc"), root_module(tmp_path / "eks")
    (vpc / "terragrunt.hcl").write_text(include)
    (eks / "terragrunt.hcl").write_text(include + 'dependency "vpc" { config_path = "../vpc" }')
    need("terragrunt"), need("tofu")
    assert "terragrunt run --all -- init" in refusal(eks)
    assert secret_names(kube, namespace) == []
    run("terragrunt", "apply", "-auto-approve", cwd=vpc)
    assert_platform(read(vpc))
    (vpc / ".terraform.lock.hcl").touch()  # so that the cache lacks the providers
    assert "terragrunt run --all -- init" in refusal(vpc)


def test_an_outputs_secret_is_sensitive_except_for_the_listed_keys(kube, namespace):
    data = {
        "name": "eks",
        "id": "012",
        "token": CANARY,
        "ports": "[80, 1.50]",
        "ports__type": '["list","number"]',
    }
    metadata = {"name": "eks-outputs", "namespace": namespace}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
    url = f"kubernetes://{namespace}/secret/eks-outputs"
    assert hidden(read(url).outputs) == {"name", "id", "token", "ports"}
    found = read(f"{url}?plain=name,ports,tokn")
    assert texts(found.outputs) == {"name": "eks", "id": "012", "token": CANARY, "ports": "[80,1.50]"}
    assert hidden(found.outputs) == {"id", "token"} and "plain lists tokn" in found.warnings[0]
    assert url in refusal(f"kubernetes://{namespace}/eks-outputs")


@pytest.mark.parametrize(
    ("owner", "more", "expected"),
    [
        ("Terraform", {}, str),
        ("Workspace", {"port": "1", "port__type": '"number"'}, str),
        ("Workspace", {}, dict),
    ],
)
def test_json_text_stays_text_where_the_secrets_writer_gives_types(kube, namespace, owner, more, expected):
    url = f"kubernetes://{namespace}/secret/eks-outputs"
    assert "there is no Secret" in refusal(url) and "workspace" not in refusal(url)
    owners = [{"apiVersion": "example.com/v1", "kind": owner, "name": "eks", "uid": "1"}]
    metadata = {"name": "eks-outputs", "namespace": namespace, "ownerReferences": owners}
    data = {"policy": '{"a":1}', **more}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
    assert type(read(url).outputs["policy"].data) is expected


def test_each_way_of_not_getting_in_is_named(kube, namespace, edit_kubeconfig, tmp_path, monkeypatch):
    url = f"kubernetes://{namespace}/eks"
    assert "no usable context other" in refusal(f"{url}?context=other")
    kube.kubectl("create", "serviceaccount", "reader", "-n", namespace)
    edit_kubeconfig({"token": kube.kubectl("create", "token", "reader", "-n", namespace).stdout.strip()})
    assert "Kubernetes denies it" in refusal(url)
    edit_kubeconfig({"token": CANARY})
    assert "does not accept the credentials" in refusal(url)
    edit_kubeconfig({"token": f"{CANARY}\nx"})
    assert "kubeconfig" in refusal(url)
    edit_kubeconfig(server=f"https://127.0.0.1:{free_port()}")
    assert "does not answer" in refusal(url)
    edit_kubeconfig(**{"certificate-authority": str(self_signed(tmp_path)[0])})
    assert "certificate is not trusted" in refusal(url)
    (tmp_path / "kubeconfig").write_text(f"users: [{CANARY}")
    assert "no usable current context" in refusal(url)
    monkeypatch.delenv("KUBECONFIG")
    assert "there is no kubeconfig" in refusal(url)


def test_a_server_that_is_not_kubernetes_gets_nowhere(edit_kubeconfig):
    with Front(lambda request: Reply(404)) as elsewhere, Front(None) as front:
        edit_kubeconfig(server=front.url)
        for reply in (Reply(302, headers={"Location": elsewhere.url}), Reply(200, CANARY.encode())):
            front.handler = lambda request, reply=reply: reply
            refusal("kubernetes://default/secret/eks")
    assert len(front.requests) == 2 and not elsewhere.requests
