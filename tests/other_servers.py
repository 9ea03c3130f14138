"""Runs the store contract against servers that other people wrote, on loopback: `make other-servers`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab.isolation import ROOT, TOOLS, isolate
from tests.lab.programs import free_port, listening, run, serving

CONTRACT = sorted(map(str, (ROOT / "tests/contract").glob("test_contract_*.py")))


def contract(url, **env):
    print(f"\n{url}", flush=True)
    command = [sys.executable, "-m", "pytest", "-q", "-n", "2", *CONTRACT, "-k", "real"]
    return subprocess.run(command, env=os.environ | env | {"OUTPUB_TEST_STORE": url}).returncode


def with_ministack(folder):
    port = free_port()
    # Its own start-up would listen on every interface, and remove Docker containers.
    options = ["--host", "127.0.0.1", "--port", port, "--lifespan", "off", "ministack.app:app"]
    command, env = [TOOLS / "ministack/bin/uvicorn", *options], {"GATEWAY_PORT": str(port)}
    with serving(*map(str, command), env=env, log=folder / "ministack.log", ready=lambda: listening(port)):
        for store in ("ssm", "secretsmanager"):
            yield contract(f"{store}://scratch?region=eu-west-1&endpoint=http://127.0.0.1:{port}")


def with_openbao(folder):
    if not shutil.which("bao"):
        print("OpenBao was not tried: put its bao on PATH.")
        yield 1
        return
    port, log = free_port(), folder / "bao.log"
    env = {"VAULT_ADDR": f"http://127.0.0.1:{port}", "VAULT_TOKEN": "test-root"}
    options = [
        "-dev",
        "-dev-no-store-token",
        f"-dev-listen-address=127.0.0.1:{port}",
        "-dev-root-token-id=test-root",
    ]
    with serving("bao", "server", *options, log=log, ready=lambda: "Development mode" in log.read_text()):
        run("bao", "secrets", "enable", "-path=kv1", "-version=1", "kv", env=env)
        yield contract("vault://kv1/scratch?kv=1", **env)
        run("bao", "write", "secret/config", "metadata_cas_required=true", "cas_required=true", env=env)
        yield contract("vault://secret/scratch", **env)


if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(max([*with_ministack(Path(scratch)), *with_openbao(Path(scratch))]))
