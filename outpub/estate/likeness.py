"""Whether one name was probably meant for another, and whether a field's name may be shown."""

import re
from collections.abc import Iterable

_LONGEST = 200  # nobody mistypes a longer name
_SEPARATORS = re.compile(r"[-_/.]+")
_ARN_SUFFIX = re.compile(r"-(?=.*[A-Z])[A-Za-z0-9]{6}\Z")
_WORD = re.compile(r"[A-Z]{1,20}(?![a-z])|[A-Z]?[a-z]{1,20}|[0-9]{1,4}")


def folded(name: str) -> str:
    """The name without its case, and without -, _, / and dots, which people mix up."""
    return _SEPARATORS.sub("", name[:_LONGEST]).casefold()


def is_slip(name: str, other: str) -> bool:
    """Whether the two differ only in separators, case or one letter. Digits tell names apart."""
    if name == other or max(len(name), len(other)) > _LONGEST:
        return False
    if _ARN_SUFFIX.sub("", name) == other:
        return True
    if re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return False
    from rapidfuzz.distance import OSA  # slow to load, and a sound estate compares no names

    one, two = folded(name), folded(other)
    return OSA.distance(one, two, score_cutoff=1) <= (min(len(one), len(two)) > 4)


def slip_forms(name: str) -> set[str]:
    """Two names that are a slip apart share one of these, so that no pair of names has to be compared."""
    plain = folded(name)
    return {
        plain,
        folded(_ARN_SUFFIX.sub("", name)),
        *(plain[:at] + plain[at + 1 :] for at in range(len(plain))),
    }


def is_renaming(name: str, other: str) -> bool:
    """Whether the two are a slip apart, or differ in one word that is short for the other, as db for database."""
    one, two = (_SEPARATORS.split(each.casefold()) for each in (name, other))
    differing = [sorted(pair, key=len) for pair in zip(one, two, strict=False) if pair[0] != pair[1]]
    if len(one) != len(two) or len(differing) != 1:
        return is_slip(name, other)
    short, long = differing[0]
    letters = iter(long)
    is_short_for = (
        len(short) > 1 and short.isalpha() and short[0] == long[0] and all(c in letters for c in short)
    )
    return is_short_for or is_slip(name, other)


def closest(name: str, candidates: Iterable[str], least: float = 0.6) -> str:
    """The candidate that is most like the name, or nothing if none has this share of it in common."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    names = [each for each in candidates if each != name and len(each) <= _LONGEST]
    best = process.extractOne(
        name, names, scorer=OSA.normalized_similarity, processor=folded, score_cutoff=least
    )
    return best[0] if best else ""


def reads_as_a_name(key: str) -> bool:
    """Whether a key is made of words. A JSON key can itself be a secret, as in a map from token to user."""
    parts = [part for part in _SEPARATORS.split(key) if part]
    words = [_WORD.findall(part) for part in parts]
    is_words = all("".join(found) == part for found, part in zip(words, parts, strict=True))
    are_long = all(len(found) <= max(len(part) // 3, 3) for found, part in zip(words, parts, strict=True))
    has_few_digits = sum(letter.isdigit() for letter in key) <= 4
    return 0 < len(key) <= 64 and is_words and are_long and has_few_digits
