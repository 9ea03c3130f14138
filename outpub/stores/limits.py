"""A store's limits on names and sizes, which are checked before anything is written."""

import re
from dataclasses import dataclass

from outpub.model.entries import Entry


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """None stands for no limit. Names are measured in characters, values and marks in bytes of UTF-8."""

    service: str  # as messages call the store
    example_url: str  # one that names a scope
    longest_name: int | None = None
    name_limit_words: str = "allows"
    forbidden_in_name: str | None = None  # a pattern for one character
    allowed_in_name: str = ""  # the other characters, in words
    largest_value: int | None = None
    largest_mark: int | None = None
    mark_place: str = ""  # where the store keeps the mark

    def name_problem(self, name: str) -> str | None:
        if name in ("", "/"):
            return f"a bundle is named as its scope. Give the URL one, as in {self.example_url}."
        if self.longest_name and len(name) > self.longest_name:
            room = f"{self.service} {self.name_limit_words} {self.longest_name}"
            return f"the name has {len(name)} characters, and {room}. Shorten it."
        if self.forbidden_in_name and re.search(self.forbidden_in_name, name):
            return f"{self.service} allows only {self.allowed_in_name} in a name."
        return None

    def has_room_for_mark(self, entry: Entry) -> bool:
        return not self.largest_mark or len(entry.mark.in_description(entry.description)) <= self.largest_mark

    def size_problem(self, entry: Entry, remedy: str) -> str | None:
        """Why the store cannot hold a value of this size, or None. `remedy` is for a value that is too large."""
        size = len(entry.value.text.encode(errors="surrogatepass"))
        if self.largest_value and size > self.largest_value:
            return f"the value has {size} bytes, and {self.service} allows {self.largest_value}. {remedy}."
        if not self.has_room_for_mark(entry):
            size = len(entry.mark.in_description(entry.description))
            shorten = "the entry's description" if entry.description else "the scope or the output's name"
            return (
                f"its mark is {size} bytes, and {self.service}'s {self.mark_place} takes {self.largest_mark}. "
                f"Shorten {shorten}."
            )
        return None
