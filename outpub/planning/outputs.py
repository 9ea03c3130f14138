"""A source's own options: which outputs count, under what name, and which are sensitive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape

from outpub.model.errors import ConfigError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.model.spelling import folded, is_within_edits
from outpub.model.values import Value


def matches(names: Iterable[str], globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for name in names for glob in globs)


def both_names(source: Source, output: str) -> list[str]:
    """An output's old and new name, since globs match a renamed output by either."""
    return [output, *(old for old, new in source.rename.items() if new == output)]


def is_included(source: Source, names: Sequence[str]) -> bool:
    """Whether an output that has these names passes the source's include and exclude."""
    return not matches(names, source.exclude) and (not source.include or matches(names, source.include))


def with_options(source: Source, snapshot: Snapshot) -> Snapshot:
    options = {
        "include": source.include,
        # A pattern such as debug_* may rightly wait for an output that is not there yet.
        "exclude": tuple(glob for glob in source.exclude if not set(glob) & set("*?[")),
        "sensitive": source.sensitive,
        "base64": source.base64,
    }
    names = [*snapshot.outputs, *source.rename.values()]
    idle = (
        f"{option} {glob} matches no output of {source.name}.{suggestion(glob, names)}"
        for option, globs in options.items()
        for glob in globs
        if snapshot.outputs and not source.in_tree and not matches(names, _with_holders([glob]))
    )
    for glob in (*source.include, *source.exclude):
        if "." in glob and not matches(names, [glob]) and glob.partition(".")[0] in names:
            raise ConfigError(
                f"{source.name}: include and exclude take whole outputs, and {glob} is a member. To publish "
                "only some members, refer to them and set publish: referenced."
            )
    slips = dict(_near_misses(source, names))
    hidden = (
        f"{name} counts as sensitive, since {glob} is so like it. Correct that glob."
        for name, glob in slips.items()
    )
    source = replace(source, sensitive=(*source.sensitive, *map(escape, slips)))
    outputs = _chosen(source, snapshot.outputs)
    return replace(
        snapshot,
        outputs=outputs,
        left_out=frozenset(snapshot.outputs.keys() - outputs.keys()),
        applied=None if snapshot.applied is None else _chosen(source, snapshot.applied),
        nulls=frozenset(source.rename.get(name, name) for name in snapshot.nulls),
        turning_sensitive=frozenset(source.rename.get(name, name) for name in snapshot.turning_sensitive),
        warnings=(*snapshot.warnings, *idle, *hidden),
    )


def _near_misses(source: Source, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each output that a `sensitive` glob with no match was probably meant for, with that glob."""
    for glob in source.sensitive:
        if not matches(names, _with_holders([glob])):
            holder = folded(glob.partition(".")[0])
            # A short glob is one edit from too many names.
            edits = min(len(holder.replace("*", "")) // 5, 2)
            yield from ((name, glob) for name in names if is_within_edits(holder, folded(name), edits))


def _chosen(source: Source, outputs: Mapping[str, Value]) -> dict[str, Value]:
    kept: dict[str, Value] = {}
    for original in sorted(outputs):
        value, name = outputs[original], source.rename.get(original, original)
        names = (original, name)
        if not is_included(source, names):
            continue
        if name in kept:
            raise ConfigError(f"{source.name}: rename gives two outputs the name {name}. Choose another.")
        kept[name] = Value(value.data, value.sensitive or matches(names, _with_holders(source.sensitive)))
    return kept


def _with_holders(globs: Sequence[str]) -> list[str]:
    """Adds the outputs that hold the members which these globs name.

    A glob for a member, such as database.password, covers the whole output that holds it.
    """
    return [*globs, *(glob.partition(".")[0] for glob in globs)]
