"""An environment with no real credential and no way beyond loopback."""

import atexit
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
TOOLS = ROOT / ".tools"

_FOREIGN = (
    "AWS_",
    "VAULT_",
    "GOOGLE_",
    "CLOUDSDK_",
    "AZURE_",
    "ARM_",
    "TF_",
    "TG_",
    "KUBE",
    "ARGOCD_",
    "GIT_",
    "AVP_",
    "XDG_CONFIG_",
)
# Go programs ignore the Python guard but honour a proxy, and nothing listens on this one.
_DEAD_PROXY = "http://127.0.0.1:9"
_SAVED = "OUTPUB_TEST_OUTSIDE"


def _finds_packages(name):
    return name in ("HOME", "PYTHONPATH") or name.lower().endswith("_proxy")


def environment_for_pip():
    """The only way out: the release checks install from the package index."""
    inside = {name: value for name, value in os.environ.items() if not _finds_packages(name)}
    return inside | json.loads(os.environ[_SAVED])


def isolate():
    # Saved in the environment, since pytest's workers start from one that is already isolated.
    os.environ.setdefault(_SAVED, json.dumps({k: v for k, v in os.environ.items() if _finds_packages(k)}))
    for name in list(os.environ):
        if (
            name.startswith(_FOREIGN)
            or name.lower().endswith("_proxy")
            or name in ("NO_COLOR", "FORCE_COLOR")
        ):
            del os.environ[name]
    # An installed outpub is compiled once, not at each start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    home = Path(tempfile.mkdtemp(prefix="outpub-home-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    mirror = TOOLS / "plugins" if (TOOLS / "plugins").is_dir() else home
    (home / "mirror").mkdir()
    mirrors = "".join(
        f'  filesystem_mirror {{\n    path = "{path}"\n  }}\n' for path in (mirror, home / "mirror")
    )
    (home / "terraformrc").write_text(f"provider_installation {{\n{mirrors}}}\n")
    (home / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    os.environ.update(
        HOME=str(home),
        PATH=os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "bin"), os.environ["PATH"]]),
        PYTHONPATH=str(Path(__file__).parent / "guard"),
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="eu-west-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        NO_GCE_CHECK="true",
        AZURE_TOKEN_CREDENTIALS="EnvironmentCredential",
        CHECKPOINT_DISABLE="1",
        TF_CLI_CONFIG_FILE=str(home / "terraformrc"),
        TF_IN_AUTOMATION="1",
        HTTP_PROXY=_DEAD_PROXY,
        HTTPS_PROXY=_DEAD_PROXY,
        NO_PROXY="127.0.0.1,localhost,::1",
    )
    import tests.lab.guard.sitecustomize  # noqa: F401
