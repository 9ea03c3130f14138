"""What `verify` expects of a template's result, given one key's value."""

import pytest

from outpub.manifests.template_syntax import known_result


@pytest.mark.parametrize(
    ("template", "pieces"),
    [
        ("user:{{ .KEY }}@db", ["user:v@db"]),
        ('{{index  .  "KEY"}}{{ $.KEY }}', ["vv"]),
        ("{{ .USER | upper }}:{{ .KEY }}@{{ .KEY | b64enc }}", ["", ":v@", ""]),
        ('{{ "}}" }}{{ .KEY }}', ["", "v"]),
        ("a \n{{- .KEY -}}\n b", ["avb"]),
        ("a {{/* .KEY */ -}} b{{ .KEY }} ", ["a bv "]),
        ("{{ .KEY | upper }}", None),
        ("{{ .KEYS }}", None),
        ("{{ if .USER }}{{ .KEY }}{{ end }}", None),
        ("{{ with .USER }}{{ .KEY }}{{ end }}", None),
    ],
)
def test_only_what_the_value_settles_is_expected(template, pieces):
    assert known_result(template, "KEY", "v") == pieces
