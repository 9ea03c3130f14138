"""The embedded store, looked into as the JSON file that it is."""

import json
from contextlib import contextmanager

from tests.backends.base import Backend, with_options


class File(Backend):
    accepts_empty = True

    def __init__(self, path):
        self.path = path
        self.env = {}

    def url(self, scope, **options):
        return with_options(f"file://{self.path}", scope=scope, **options)

    def name(self, scope, key):
        return _name(scope, key)

    def get(self, scope, key):
        return self._records().get(_name(scope, key), {}).get("value")

    def is_marked(self, scope, key):
        return "mark" in self._records().get(_name(scope, key), {})

    def put_foreign(self, scope, key, text):
        self._put(_name(scope, key), {"value": text})

    def tamper(self, scope, key, text):
        name = _name(scope, key)
        self._put(name, {**self._records()[name], "value": text})

    def dump(self, scope):
        return {
            name: (record["value"], None, record.get("mark"))
            for name, record in self._records().items()
            if f"{name}/".startswith(f"{scope}/")
        }

    def _records(self):
        return json.loads(self.path.read_bytes())["entries"] if self.path.exists() else {}

    def _put(self, name, record):
        self.path.write_text(json.dumps({"outpub": 1, "entries": {**self._records(), name: record}}))


def _name(scope, key):
    return scope if key is None else f"{scope}/{key}"


@contextmanager
def backend(request):
    yield File(request.getfixturevalue("tmp_path") / "store.json")
