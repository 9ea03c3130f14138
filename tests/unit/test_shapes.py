import base64
import bz2
import gzip
import json
import lzma
import zipfile
from base64 import b64decode, b64encode

import pytest

from outpub.model.marks import Owner
from outpub.sources.formats.secrets import from_outputs_secret
from tests.lab.product import CANARY, LINEAGE, SAMPLES, Secret, state
from tests.lab.programs import need_folder
from tests.sources import PASSPHRASE, PROGRAMS, STATE, assert_platform, hidden, read, refusal, texts

SHAPES = ["tfstate", "state-pull.json", "output.json", "show-state.json", "k8s-secret.json"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "mon état (1).txt"
        path.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
        return path

    return save


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        *(f"{program}.{shape}" for program in PROGRAMS for shape in SHAPES),
        "terraform-0.12.tfstate",
        "terraform-0.12.show-state.json",
        "setup-terraform-v2.output.txt",
        "powershell-utf16le.output.json",
        "powershell-utf8bom.output.json",
    ],
)
def test_every_shape_gives_the_same_outputs(name):
    assert_platform(read(SAMPLES / name))


def test_only_a_state_has_an_owner():
    head = json.loads(STATE)
    assert read(SAMPLES / "terraform.tfstate").owner == Owner(head["lineage"], head["serial"])
    assert read(SAMPLES / "tofu.k8s-secret.json").owner.lineage
    assert read(SAMPLES / "terraform.output.json").owner == Owner()


@pytest.mark.parametrize("name", ["terraform-0.11.v3.tfstate", "terraform-0.11.output.json"])
def test_old_formats_give_the_root_modules_outputs(name):
    outputs = read(SAMPLES / name).outputs
    assert len(outputs) == 9 and "bucket" not in outputs
    assert [outputs[n].data for n in ("irsa_enabled", "node_count", "spot_ratio")] == ["true", "3", "0.1"]
    assert hidden(outputs) == {"webhook_token"}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("shape", ["tfstate", "output.json"])
def test_odd_names_and_values_arrive_exactly(program, shape):
    found = texts(read(SAMPLES / f"{program}.edge.{shape}").outputs)
    assert len(found) == 26 and found["third"].startswith("0." + "3" * 150)
    expected = {
        "huge": "1" + "0" * 30,
        "tiny": "0.0000001",
        "long_fraction": "0.12345678901234567890123",
        "nul_char": "a\0b",
        "whitespace": " a\tb\r\n",
        "größe": "unicode name",
        "list_with_null": '["a",null,1]',
        "odd_keys": '{"":3,"a b":4,"a.b":2,"a/b":1}',
        "version": "4",
        "outputs": '{"x":{"type":"string","value":"decoy"}}',
        "values": "v",
    }
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    "name", ["resources", "modules", "configuration", "prior_state", "planned_values", "kind", "backend"]
)
def test_an_output_may_be_named_like_a_part_of_a_state(saved, name):
    value = {"resources": [1], "root_module": 2}
    found = read(saved(state({name: value}, lineage=None)))
    assert texts(found.outputs) == {name: '{"resources":[1],"root_module":2}'}


@pytest.mark.parametrize(
    ("name", "count", "secret"),
    [
        ("v1-simple.tfstate", 1, 1),
        ("v4-0.13-null-outputs.tfstate", 0, 0),
        ("v4-1.1.0-sensitive.tfstate", 8, 1),
        ("v4-future-version.tfstate", 1, 0),
        ("show-0.12.json", 8, 1),
        ("output-terraform-docs.json", 4, 1),
    ],
)
def test_other_peoples_states_are_read(name, count, secret):
    outputs = read(need_folder("OUTPUB_TEST_PUBLIC") / name).outputs
    assert (len(outputs), len(hidden(outputs))) == (count, secret)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": {"value": "x"}}',
        '{"version": 1, "modules": [{"path": ["root"], "outputs": {"a": "x"}}]}',
        '{"version": 4, "outputs": {"a": {"value": "x", "sensitive": "false"}}}',
        '{"format_version": "1.0", "values": {"outputs": {"a": {"value": "x"}}}}',
    ],
)
def test_an_output_is_sensitive_where_the_input_does_not_say(saved, text):
    assert hidden(read(saved(text)).outputs) == {"a"}


def test_a_state_with_no_outputs_is_empty(saved):
    for name in ("terraform.destroyed.tfstate", "tofu.destroyed.tfstate"):
        destroyed = read(SAMPLES / name)
        assert destroyed.outputs == {} and destroyed.owner.lineage
    assert read(saved("{}\n")).outputs == read(saved('{"format_version":"1.0"}')).outputs == {}
    blank = read(SAMPLES / "zero-byte.tfstate")
    assert blank.outputs == {} and "the file is empty" in blank.warnings[0]


def test_a_hooks_line_is_passed_over():
    found = texts(read(SAMPLES / "terragrunt.output.hook-noise.txt").outputs)
    assert found == {"name": "one", "upstream": "", "token": "FAKE-one-token"}


def with_log(text):
    before = '\x1b[0;90m08:52 INFO\x1b[0m {not json}\nregion = x\n{"level":"info"}\n[\n  {}\n]\n\x1b[0m'
    return f'{before}{text}\n::debug::stdout: {{%0A "a"\nDone.\n\x1a'


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: with_log(text).replace("\n", "\r").encode(),
    "utf-8 bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: with_log(text).encode("utf-16"),
    "utf-16-be bom": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    "reversed keys": lambda text: json.dumps(dict(reversed(json.loads(text).items()))).encode(),
    "indented": lambda text: ("\n  " + text.replace("\n", "\n  ")).encode(),
    "log in another encoding": lambda text: "Téléchargé\n".encode("cp1252") + text.encode(),
    "long log": lambda text: ("x" * 16383 + "\n" + text).encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_way_a_file_was_saved_changes_nothing(saved, shape, saving):
    assert_platform(read(saved(SAVINGS[saving](sample(f"terraform.{shape}")))))


@pytest.mark.parametrize(
    ("name", "cause", "command"),
    [
        *((f"{p}.show-plan-create.json", "it is a plan", "--tfplan") for p in PROGRAMS),
        *((f"{p}.backend-pointer.s3.json", "where the state is", "state pull") for p in PROGRAMS),
        *((f"{p}.apply-stream.jsonl", "event stream", "terraform output -json") for p in PROGRAMS),
        ("terraform-1.5.backend-pointer.local.json", "where the state is", "state pull"),
        ("terraform.output-human.txt", "output for people", "terraform output -json"),
        ("terragrunt.run-all-output.json", "5 documents", "the Terragrunt folder"),
        ("terragrunt.run-all-output.with-stderr.txt", "5 documents", "the Terragrunt folder"),
        ("terragrunt.stack-output.json", "sensitivity", "terraform output -json"),
        ("terragrunt.find-as-output.json", "no line of it", "terraform output -json"),
        ("terraform.output-name.node_groups.json", "output -json NAME", "terraform output -json"),
        ("terraform-0.11.output-name.tags.json", "output -json NAME", "terraform output -json"),
        ("terraform.output-name.webhook_token.json", "a single value", "terraform output -json"),
        ("terraform.output-name.big_number.json", "a single value", "terraform output -json"),
    ],
)
def test_a_lookalike_is_refused_with_the_right_command(name, cause, command):
    message = refusal(SAMPLES / name)
    assert message.startswith(f"{SAMPLES / name}: ") and cause in message and command in message
    assert "FAKE" not in message


def around(entry):
    return f'{{"version": 4, "lineage": "{LINEAGE}", "serial": 1,\n"outputs": {{\n{entry}\n}}}}'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (around('"a": {"value": 1},\n"a": {"value": 2}'), "line 4: the JSON here has a duplicate key"),
        (around(f'"a": {{"value": {{"{CANARY}": 1, "{CANARY}": 2}}}}'), "line 3: the JSON here has a dup"),
        (around('"a": {"value": 1, "sensitive": true, "sensitive": false}'), "duplicate key"),
        (around(f'"a": {{"value": "{CANARY}\\ud800"}}'), "output a is not valid Unicode"),
        (around('"a": {"value": [{"\\udfff": 1}]}'), "output a is not valid Unicode"),
        (around('"a": {"value": "Équipe"}').encode("cp1252"), "Save it as UTF-8"),
        (around('"\\ud800": {"value": 1}'), "name is empty or is not printable"),
        (around('"a\\n::error::x": {"value": 1}'), "name is empty or is not printable"),
        (around('"a": {"value": NaN}'), "line 3: the value here holds NaN"),
        (around('"a": {"value": ***}'), "line 3: the JSON is damaged, or has log lines or masked text"),
        (around('"a": {"value": 1},'), "line 4: a comma comes before"),
        (around('"a": {"value": [1,]}'), "line 3: a comma comes before"),
        ('{"version": "4", "lineage": "x", "outputs": {}}', "version is not a whole number"),
        (around('<<<<<<< HEAD\n"a": {"value": 1}'), "line 3: it holds a Git merge conflict"),
        (around(f'"a": "{CANARY}"'), "output a has no value field"),
        ('{"a": {"value": 1}}\n, "b": {"value": 2}}', "damaged"),
        ('{"a": {"value": null, "sensitive": true}}', "sensitive output a was withheld"),
        ('{"version": 5, "outputs": {}}', "from 1 to 4"),
        ('{"version": 4, "outputs": []}', "outputs are not an object"),
        ('{"version": 4, "lineage": "x", "serial": 1.5}', "serial is damaged"),
        ('{"version": 3, "modules": []}', "no root module"),
        ("policy = <<EOT\n{}\nEOT\n", "output for people"),
        ("apiVersion: v1\nkind: Secret\n", "kubectl get secret NAME -o json"),
        (gzip.compress(STATE)[:-4], "compressed data is cut short"),
        (STATE.decode().encode("utf-16")[:-1], "UTF-16 text but is cut short"),
        (b"\x28\xb5\x2f\xfd" + STATE, "zstd -dc"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_damage_is_named_and_never_quoted(saved, content, cause):
    assert cause in refusal(saved(content))


def test_a_saved_plan_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "plan", "w") as archive:
        archive.writestr("tfstate", STATE)
    assert "terraform show -json PLAN" in refusal(tmp_path / "plan")


@pytest.mark.parametrize("name", ["terraform.tfstate", "tofu.output.json"])
def test_a_file_cut_anywhere_is_refused(saved, name):
    whole = (SAMPLES / name).read_bytes().rstrip()
    for length in range(1, len(whole), 7):
        assert "truncated" in refusal(saved(whole[:length])), length


def test_a_file_that_lost_its_head_is_refused(saved):
    lines = STATE.splitlines(keepends=True)
    for lost in range(1, len(lines)):
        refusal(saved(b"".join(lines[lost:])))


def test_a_state_split_over_secrets_is_joined_in_numeric_order(saved):
    packed = gzip.compress(STATE)
    step = len(packed) // 11
    items = [
        {
            "metadata": {"name": "tfstate-default-eks" + (f"-part-{start // step}" if start else "")},
            "data": {"tfstate": b64encode(packed[start : start + step]).decode()},
        }
        for start in range(0, len(packed), step)
    ]
    items.sort(key=lambda item: item["metadata"]["name"])
    assert_platform(read(saved(json.dumps({"kind": "List", "items": items}))))
    assert "exactly one whole state" in refusal(saved(json.dumps({"kind": "List", "items": items[:-1]})))
    assert "cut short" in refusal(saved(json.dumps({"kind": "List", "items": items[:2]})))


def test_an_encrypted_state_needs_its_passphrase(monkeypatch):
    path = SAMPLES / "tofu.encrypted.tfstate"
    monkeypatch.delenv("OUTPUB_STATE_PASSPHRASE", raising=False)
    assert "Put its passphrase in OUTPUB_STATE_PASSPHRASE" in refusal(path)
    monkeypatch.setenv("OUTPUB_STATE_PASSPHRASE", CANARY)
    assert "does not decrypt" in refusal(path)
    monkeypatch.setenv("OUTPUB_STATE_PASSPHRASE", PASSPHRASE)
    found = read(path)
    assert_platform(found)
    assert found.owner.lineage == json.loads(path.read_bytes())["lineage"]


@pytest.mark.parametrize(
    ("change", "cause"), [({"iterations": 10**12}, "limit"), ({"salt": None}, "not with a passphrase")]
)
def test_other_encryption_is_left_to_tofu(saved, monkeypatch, change, cause):
    monkeypatch.setenv("OUTPUB_STATE_PASSPHRASE", PASSPHRASE)
    document = json.loads(sample("tofu.encrypted.tfstate"))
    [recipe] = (json.loads(b64decode(entry)) for entry in document["meta"].values())
    document["meta"] = {"alias": b64encode(json.dumps(recipe | change).encode()).decode()}
    message = refusal(saved(json.dumps(document)))
    assert cause in message and "tofu state pull" in message


def test_a_snapshot_does_not_print_its_secrets(saved):
    assert CANARY not in repr(read(saved(state({"token": Secret()}))))


def test_a_secret_of_outputs_with_no_types_gives_lists_and_keeps_other_text():
    data = {"zones": b'["a","b"]', "policy": b'{ "a": 1 }'}
    secret = {"data": {key: base64.b64encode(text).decode() for key, text in data.items()}}
    outputs = from_outputs_secret(secret, ()).outputs
    assert (outputs["zones"].data, outputs["policy"].data) == (["a", "b"], '{ "a": 1 }')
