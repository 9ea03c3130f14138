"""Passwords inside URLs, which are secrets even where Terraform does not mark the output sensitive."""

import re
from base64 import b64decode

HIDDEN = "***"
# In each pattern, the first group is what leads up to the password, and the second is the password.
_PATTERNS = (
    # A password may hold an @ of its own, and so may the user's name in Azure.
    re.compile(r"""(:\\?/\\?/[^\s/:?#"'\[]{0,256}+:)([^\s/"]{1,1024})(?=@)"""),
    # A generated password may hold a slash. Digits before one are a port.
    re.compile(r"""(://[^\s/@:?#"'\[]{0,256}+:)(?!\d*+[/,?#;])([^\s@"',]{1,256}+)(?=@)"""),
    # JDBC and others take it as a parameter. Terraform's jsonencode writes & as \u0026.
    re.compile(r"""((?:[?&;]|\\u0026)(?:password|passwd|pwd)=)([^\s&;"]++)""", re.IGNORECASE),
    # MySQL's driver for Go takes user:password@tcp(host).
    re.compile(r"""(\w:)([^\s:"]{1,256})(?=@tcp\()"""),
)


def passwords_in(text: str) -> list[str]:
    return [match[2] for pattern in _PATTERNS for match in pattern.finditer(text)]


def without_passwords(text: str) -> str:
    """The text as a report may show it. A value that is the base64 of such a URL is hidden whole."""
    if passwords_in(_from_base64(text)):
        return HIDDEN
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def _from_base64(text: str) -> str:
    try:
        return b64decode(text, validate=True).decode()
    except ValueError:
        return ""
