"""Secrets that nothing marks as such: a password inside a URL, and a token that is a JSON object's key."""

import re
from base64 import b64decode
from collections.abc import Iterable

HIDDEN = "***"
# In each pattern, the first group is what leads up to the password, and the second is the password.
_PATTERNS = (
    # A token may stand for the user's name. Some begin with their maker's prefix.
    re.compile(
        r"(:\\?/\\?/)((?:gh[pousr]_|github_pat_|gl(?:pat|dt|ptt|cbt|oas)-|xox[abp]-|hv[sb]\.|ATBB|ATCTT)"
        r"""[\w.=%-]{1,1024}+)(?=(?::[^\s/@"]{0,256}+)?@)"""
    ),
    # Others are long, and mix digits into letters. Sentry's key, which is public, is not one.
    re.compile(
        r"((?:https?|nats|rediss?):\\?/\\?/)(?![0-9a-f]{32}@[\w.:-]{1,256}+/\d)"
        r"(?=[\w=%-]{0,64}?(?:[^\W_]{20}|[0-9a-f]{8}-[0-9a-f]{4}-))(?=(?:[\w=%-]{0,64}?\d[A-Za-z]){2})"
        r"([\w=%-]{20,1024}+)(?=(?::|:x-oauth-basic)?@)"
    ),
    # A password may hold an @ of its own, and so may the user's name in Azure.
    re.compile(r"""(:\\?/\\?/[^\s/:?#"'\[]{0,256}+:)(?!\d++\?[\w.-]++=)([^\s/"]{1,1024})(?=@)"""),
    # A generated password may hold a slash. Digits before one are a port.
    re.compile(r"""(://[^\s/@:?#"'\[]{0,256}+:)(?!\d*+[/,?#;])([^\s@"',]{1,256}+)(?=@)"""),
    # JDBC and others take it as a parameter. Terraform's jsonencode writes & as \u0026.
    re.compile(r"""((?:[?&;]|\\u0026)(?:password|passwd|pwd)=)([^\s&;"]++)""", re.IGNORECASE),
    # MySQL's driver for Go takes user:password@tcp(host).
    re.compile(r"""(\w:)([^\s:"]{1,256})(?=@tcp\()"""),
)
# In these schemes any user name may be a token. That is reason enough to hide it, but not to refuse it.
_USER_NAME = re.compile(
    r"""((?:https?|wss?|nats|tls|rediss?):\\?/\\?/)(?!(?:git|oauth2|x-access-token)[:@])[^\s/@:?#"'\\]{1,1024}+"""
    r"(?=(?::|:\*\*\*)?@(?!dev\.azure\.com/|bitbucket\.org/))(?!@[\w.-]{0,256}?sentry\.io/)",
    re.IGNORECASE,
)
# The same goes for these parameters, some of which are public.
_PARAMETER = re.compile(
    r"((?:[?&;]|\\u0026)(?:[a-z_-]{0,24}?(?:token|secret|signature)|(?:api|access|account)[_-]?key|sig)=)"
    r"""[^\s&;"'\\]++""",
    re.IGNORECASE,
)
# After a password, any later @ of the same URL may be the one that really ends it.
_REST_OF_A_PASSWORD = re.compile(r"""(?<=:\*\*\*)@(?:(?!:\\?/\\?/)[^\s"]){1,1024}(?=@)""")


def passwords_in(text: str) -> list[str]:
    return [match[2] for pattern in _PATTERNS for match in pattern.finditer(text)]


def without_passwords(text: str) -> str:
    """The text as a report may show it. A value that is the base64 of such a URL is hidden whole."""
    inner = _from_base64(text)
    return HIDDEN if _masked(inner) != inner else _masked(text)


def _masked(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    text = _REST_OF_A_PASSWORD.sub("", text)
    for pattern in (_USER_NAME, _PARAMETER):
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def is_ordinary_name(field: str) -> bool:
    """Whether a field that somebody else wrote is named in words. The keys of a map from token to user are not."""
    words = re.split(r"[-_. ]|(?:(?<=[a-z]{2})|(?<=[a-z]{2}[0-9]))(?=[A-Z])", field)
    return len(field) <= 40 and all(
        re.fullmatch(r"([A-Z]?[a-z]*|[A-Z]*)[0-9]{0,3}[a-z]?", word) for word in words
    )


def listed_fields(fields: Iterable[str]) -> str:
    return ", ".join(field if is_ordinary_name(field) else HIDDEN for field in fields)


def _from_base64(text: str) -> str:
    try:
        return b64decode(text, validate=True).decode()
    except ValueError:
        return ""
