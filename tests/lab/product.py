"""Driving outpub as a user does, and checking after every run that no secret got out."""

import hashlib
import json
import os
import subprocess
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.lab.isolation import DATA
from tests.lab.programs import run

CANARY = "CANARY-7f3a9c-do-not-print"
SAMPLES = DATA / "outputs"
LINEAGE = "11111111-1111-1111-1111-111111111111"
_SECRETS = [CANARY, "FAKE-webhook-token-0001", "FAKE-db-password-0002"]


def _traces(secret):
    raw = secret.encode()
    yield secret
    # Base64 encodes three bytes at a time, so the text depends on where in a longer value the secret starts.
    for skipped in range(3):
        whole_groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        yield b64encode(whole_groups).decode()
    for name in ("md5", "sha1", "sha256"):
        yield hashlib.new(name, raw).hexdigest()[:16]


_TRACES = [trace for secret in _SECRETS for trace in _traces(secret)]


def assert_no_secret(text, where="the output"):
    found = [trace for trace in _TRACES if trace in text]
    assert not found, f"a secret reached {where}:\n{text}"


def sdks_imported_by(*arguments):
    trace = run("outpub", *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}
    assert "click" in imported
    return sorted(imported & {"boto3", "botocore", "hvac", "google", "azure", "kubernetes", "requests"})


@dataclass
class Secret:
    """Marks an output as sensitive in `state`."""

    value: object = CANARY


def output_json(outputs):
    return {
        name: {"value": value.value, "sensitive": True, "type": "dynamic"}
        if isinstance(value, Secret)
        else {"value": value, "sensitive": False, "type": "dynamic"}
        for name, value in outputs.items()
    }


def state(outputs, serial=1, lineage=LINEAGE):
    """The text of a v4 state or, with no lineage, of `output -json`."""
    head = {"version": 4, "terraform_version": "1.15.5", "serial": serial, "lineage": lineage}
    outputs = output_json(outputs)
    return json.dumps({**head, "outputs": outputs, "resources": []} if lineage else outputs)


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


class Outpub:
    """Call it with a command line. It runs in `folder`, and must exit with `code` unless that is None."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {}

    def __call__(self, *arguments, code=0, stdin=None, env=None, prints_secrets=False):
        from outpub.cli import cli

        before = self._files()
        done = CliRunner().invoke(
            cli,
            list(map(str, arguments)),
            input=stdin,
            env={**self.env, **(env or {})},
            catch_exceptions=False,
        )
        return self._checked(Result(done.exit_code, done.stdout, done.stderr), code, before, prints_secrets)

    def process(self, *arguments, code=0, stdin=None, env=None, prints_secrets=False):
        """The same, as the installed program in a process of its own."""
        before = self._files()
        done = subprocess.run(
            ["outpub", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            env={k: v for k, v in {**os.environ, **self.env, **(env or {})}.items() if v is not None},
            capture_output=True,
            timeout=240,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        return self._checked(result, code, before, prints_secrets)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def _files(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*") if path.is_file()}

    def _checked(self, result, code, before, prints_secrets):
        assert_no_secret(result.stderr if prints_secrets else result.text)
        assert "Traceback" not in result.text and "a bug in outpub" not in result.text, result.text
        assert code is None or result.code == code, f"exit {result.code}, not {code}:\n{result.text}"
        for path, modified in self._files().items():
            if before.get(path) != modified and path.suffix in (".yaml", ".yml", ".json", ".md"):
                text = path.read_text(errors="replace")
                if not text.startswith('{"outpub": '):  # the file store
                    assert_no_secret(text, path)
        return result


@pytest.fixture
def outpub(tmp_path, monkeypatch):
    folder = Path(tmp_path) / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Outpub(folder)
