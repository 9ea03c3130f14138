"""Evaluates Terraform source that a test has written, and makes up source at random."""

import json
import re

from outpub.sources.hcl.files import SourceFiles
from outpub.sources.hcl.modules import Modules
from outpub.sources.hcl.roots import layout_of
from outpub.sources.hcl.run import RootRun, RootVariables


def run_of(folder, texts=None):
    """The evaluation of the root in this folder, with these files written into it."""
    for name, text in (texts or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    files = SourceFiles([folder.resolve()], {})
    [root] = layout_of(Modules(files, {}), [], [folder.resolve()]).roots
    return RootRun(root, RootVariables(), files)


# The evaluator never sees these values.
UNSEEN = {
    "text": "un-Seen/x",
    "number": "2",
    "flag": "true",
    "texts": '["q", "a"]',
    "map": '{a = "z", q = "r"}',
}
_TYPES = {"text": "string", "number": "number", "flag": "bool", "texts": "list(string)", "map": "map(string)"}
VARIABLES = "".join(f'variable "{name}" {{ type = {kind} }}\n' for name, kind in _TYPES.items())
_WORDS = [
    "a",
    "b",
    "db",
    "Shop",
    "a-b",
    "x/y",
    "/x/",
    " p q ",
    "",
    "1",
    "true",
    "é",
    "<&>",
    "a,b,,c",
    "# no",
    "// no",
]
_WORDS += ['q"q', "two\nlines", "tab\t", "10", "yes", "a.b", "50%", "$x", "/* no */"]

# By type. In a form, T is a text, N a number, B a bool, L a list, M a map, A anything and K a key.
_FORMS = {
    "T": [
        *(
            '"x${T}/${N}"',
            '"${T} ${~ T ~} ${B}"',
            '"$${a} %%{b} ${T}\\u00e9\\\\"',
            '"${T}"',
            '"#${T} // ${T}"',
        ),
        *('"%{if B} a %{else} ${T}%{endif}"', '"%{ for i, w in L ~} ${i}=${w}, %{~ endfor }"'),
        "trimspace(<<-EOT\n    a ${T}\n\n      b\\n\n    EOT\n)",
        "(<<-EOT\n    %{ for w in L ~}\n      - ${w}\n    %{ endfor ~}\n    # ${T}\n  EOT\n)",
        "(<<EOT\n ${T}\n%{ if B ~}\n  yes\n\n%{~ else }\n$${no}\n%{ endif }\nEOT\n)",
        *("lower(T)", "upper(T)", "title(T)", "trimspace(T)", "chomp(T)", "trim(T, T)", "indent(N, T)"),
        *("trimprefix(T, T)", "trimsuffix(T, T)", "replace(T, T, T)", 'replace(T, "/[a-c](.)/", "$1_")'),
        *('format("%s-%03d-%v|%5s|%-3s", T, N, A, T, T)', 'format("%q %[1]s %%", T)', 'format("%s%s", L...)'),
        *(
            "join(T, L)",
            "substr(T, N, N)",
            "basename(T)",
            "dirname(T)",
            "base64encode(T)",
            "md5(T)",
            "sha256(T)",
        ),
        *(
            "jsonencode(A)",
            "jsonencode(M)",
            "yamlencode(M)",
            "yamlencode([A, A])",
            "tostring(A)",
            "coalesce(T, A)",
        ),
        *(
            "L[N]",
            "M[T]",
            "M.a",
            "lookup(M, T, A)",
            "element(L, N)",
            "one(L)",
            'regex("[a-z]+", T)',
            "try(T, T)",
        ),
        *('templatefile("${path.module}/t.tpl", { word = T, words = L })', "B ? T : A", "[T, T].1"),
    ],
    "N": [
        *("N + N * N", "N - N - N", "(N + N) % 3", "N / 2", "-N", "length(T)", "length(L)", "length(M)"),
        *("min(N, N)", "max([N, N]...)", "abs(N)", "ceil(N)", "floor(N)", "tonumber(T)", "index(L, T)"),
        *("sum([N, N])", "B ? N : B ? N : N", "1.50", "2e2", "-{a = N}.a + N"),
    ],
    "B": [
        *(
            "A == A",
            "T != T",
            "L == L",
            "T == null",
            "N < N",
            "N >= N",
            "!B",
            "B && B || B",
            "B || N > N && !B",
        ),
        *("contains(L, A)", "can(M.b)", "can(A)", "startswith(T, T)", "endswith(T, T)", "strcontains(T, T)"),
        *("alltrue([B, B])", "anytrue([B, B])", "tobool(T)", "B == B"),
    ],
    "L": [
        *(
            "[T, T, A]",
            "[T]",
            "split(T, T)",
            "concat(L, L)",
            "flatten([L, [L], T])",
            "distinct(L)",
            "compact(L)",
        ),
        *(
            "sort(L)",
            "reverse(L)",
            "slice(L, N, N)",
            "keys(M)",
            "values(M)",
            "tolist(L)",
            "toset(L)",
            "range(N, N)",
        ),
        *("[for w in L : upper(w) if B]", '[for k, w in M : "${k}${w}"]', "[for k, w in toset(L) : k]"),
        *(
            "[M, M][*].a",
            "[M, M].*.a",
            "T[*]",
            "setunion(L, L)",
            "setsubtract(L, L)",
            "setintersection(L, L)",
        ),
        *(
            "coalescelist(L, L)",
            'formatlist("%s:%s", L, T)',
            "B ? L : L",
            "flatten(setproduct(L, L))",
            'regexall("[ab]", T)',
        ),
    ],
    "M": [
        *("{ a = T, K = A }", "{ (T) = T, b = T }", "merge(M, M)", "merge(M, null, { b = T })", "tomap(M)"),
        *("{ for w in L : w => T }", "{ for k, w in M : upper(k) => w if B }", "{ for w in L : T => w... }"),
        *("zipmap([T, T], [A, A])", "jsondecode(jsonencode(M))", "yamldecode(yamlencode(M))", "B ? M : M"),
        'yamldecode("a: no\\nb: [1, 1.5, 012, x, ~, 2001-01-01]\\nc: 1_0")',
    ],
}
TEMPLATE = '  ${word}:\n%{ for each in words ~}\n  - "${each}" \\n # ${word}\n%{ endfor ~}\n$${end}'


class Writer:
    """Makes up expressions and modules."""

    def __init__(self, chance):
        self.chance = chance

    def expression(self, kind="A", depth=3):
        kind = self.chance.choice("TTNBLM") if kind == "A" else kind
        if kind == "K":
            return self.chance.choice(["b", '"c d"', "a-b", "1", "true"])
        if depth == 0 or self.chance.random() < 0.15:
            return self._leaf(kind)
        form = self.chance.choice(_FORMS[kind])
        filled = re.sub(r"(?<![\w\\])[TNBLMAK](?!\w)", lambda each: self.expression(each[0], depth - 1), form)
        return f"({filled})" if re.search(r"^[-!]|^[TNBLA] |\) %|^\[T, T\]", form) else filled

    def _leaf(self, kind):
        choice = self.chance.choice
        if self.chance.random() < 0.1:
            return "var." + {"T": "text", "N": "number", "B": "flag", "L": "texts", "M": "map"}[kind]
        word = [json.dumps(choice(_WORDS), ensure_ascii=False) for _ in range(3)]
        return {
            "T": word[0],
            "N": choice(["0", "1", "1", "2", "3", "(-1)"]),
            "B": choice(["true", "false"]),
            "L": choice(["[]", f"[{word[0]}]", f"[{', '.join(word)}]", '["b", "a", "b"]']),
            "M": choice(
                ["{}", f"{{ a = {word[0]} }}", f"{{ b = {word[0]}, a = {word[1]}, db = {word[2]} }}"]
            ),
        }[kind]

    def safe(self, kind, depth=2):
        """One that cannot fail, and has exactly this type."""
        convert, fallback = {
            "T": ('format("%s", {})', '"failed"'),
            "B": ("!{}", "true"),
            "L": ('[for w in {} : format("%s", w)]', "[]"),
            "M": ('{{ for k, w in {} : k => format("%s", w) }}', "{}"),
        }[kind]
        return f"try({convert.format(self.expression(kind, depth))}, {fallback})"

    def repeat(self):
        """The argument that repeats a block, and a text that differs between its instances."""
        return self.chance.choice(
            [
                ("", '"only"'),
                (f"count = {self.safe('B')} ? 2 : 0", "count.index"),
                (f"for_each = toset({self.safe('L')})", "each.value"),
                (f"for_each = {self.safe('M')}", '"${each.key}=${each.value}"'),
            ]
        )

    def module(self, name):
        """A module's files, and its call."""
        (inner, own), (outer, given) = self.repeat(), self.repeat()
        text = f"""{VARIABLES}
variable "given" {{ type = string }}
variable "fallback" {{
  default  = "default"
  nullable = false
}}
variable "settings" {{
  type = map(object({{ port = optional(string, 80), names = optional(set(string), []), note = optional(string) }}))
}}
locals {{ made = {self.safe("T")} }}
resource "terraform_data" "first" {{ input = "${{var.given}}/${{local.made}}" }}
resource "terraform_data" "more" {{
  {inner}
  input = [{own}, terraform_data.first.input, var.settings, var.fallback]
}}
output "made" {{ value = [local.made, [for each in terraform_data.first[*] : each.input]] }}
"""
        passed = "".join(f"  {each} = var.{each}\n" for each in UNSEEN)
        call = f"""
module "{name}" {{
  source = "./{name}"
  {outer}
{passed}  given    = {given}
  fallback = {self.chance.choice(["null", self.safe("T")])}
  settings = {{ x = {{ port = 1, extra = 2 }}, y = {{ names = {self.safe("L")} }} }}
}}
output "{name}" {{ value = {f"[for each in module.{name} : each.made]" if outer else f"module.{name}.made"} }}
"""
        return {f"{name}/main.tf": text, f"{name}/t.tpl": TEMPLATE}, call

    def root(self, expressions, modules):
        texts = {"t.tpl": TEMPLATE, "variables.tf": VARIABLES}
        for at in range(expressions):
            texts[f"e{at}.tf"] = f'output "e{at}" {{\n  value = try([{self.expression()}], "failed")\n}}\n'
        for at in range(modules):
            files, texts[f"m{at}.tf"] = self.module(f"m{at}")
            texts |= files
        return texts
