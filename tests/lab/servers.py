"""moto and Vault, started once for the whole test run."""

import re
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from tests.lab.isolation import TOOLS
from tests.lab.programs import free_port, listening, missing, run, serving


@dataclass
class Vault:
    url: str
    token: str

    @property
    def env(self):
        return {"VAULT_ADDR": self.url, "VAULT_TOKEN": self.token}


@contextmanager
def moto_server(folder):
    port, log = free_port(), folder / "moto.log"
    with serving("moto_server", "-H", "127.0.0.1", "-p", port, log=log, ready=lambda: listening(port)):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def vault_server(folder):
    port, log = free_port(), folder / "vault.log"
    server = Vault(f"http://127.0.0.1:{port}", "test-root")
    options = [f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={server.token}"]
    with serving(
        "vault", "server", "-dev", "-dev-no-store-token", *options,
        log=log, ready=lambda: "Development mode" in log.read_text(),
    ):  # fmt: skip
        run("vault", "secrets", "enable", "-path=kv1", "-version=1", "kv", env=server.env)
        yield server


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """The address of moto's server."""
    with moto_server(tmp_path_factory.mktemp("moto")) as url:
        yield url


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    """A real Vault, with KV 2 at secret/ and KV 1 at kv1/."""
    with vault_server(tmp_path_factory.mktemp("vault")) as server:
        yield server


@pytest.fixture(scope="session")
def aws_provider(moto, tmp_path_factory):
    """The environment in which Terraform uses one running AWS provider, which talks to moto.

    Left to itself, every command spends seconds on the checksum of that 1.3 GB program, and on starting it.
    """
    programs = sorted(TOOLS.glob("plugins/*/hashicorp/aws/*/*/terraform-provider-aws*"))
    if not programs:
        missing("the aws provider is not installed")
    log = tmp_path_factory.mktemp("aws") / "provider.log"

    def address():
        return re.search("TF_REATTACH_PROVIDERS='(.*)'", log.read_text())

    env = {"AWS_ENDPOINT_URL": moto, "TF_LOG": "off"}
    with serving(str(programs[-1]), "-debug", env=env, log=log, ready=address):
        yield {"TF_REATTACH_PROVIDERS": address()[1]}
