"""The links of one ExternalSecret that somebody wrote."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from outpub.check.chains import Chain, Supply, chain_of
from outpub.check.findings import Verdict
from outpub.check.secret_keys import inputs_of, key_for
from outpub.check.verdicts import Judge, Outcome, Read
from outpub.check.writers import Writers, Written
from outpub.model.errors import suggestion
from outpub.readers.found import UNFILLED, ExternalSecretReader, Fetch, Method, SecretStore, Target
from outpub.readers.names import entries_for, found_as, is_pinned, is_unfilled
from outpub.readers.secret_stores import SecretStores


def supply_of(
    reader: ExternalSecretReader, stores: SecretStores, judge: Judge, warnings: list[str]
) -> Supply:
    inputs = _Inputs(reader, judge, warnings)
    # A key under `data` takes the place of one that `dataFrom` brings.
    for fetch in sorted(reader.fetches, key=lambda fetch: fetch.method is Method.DATA):
        inputs.add(fetch, stores.likely(reader, fetch))
    namespace = reader.manifest.namespace
    supply = Supply(
        reader.manifest,
        reader.secret,
        reader.namespaces if reader.namespaces is not None else (namespace,) if namespace else (),
        inputs.chains,
        labels={key: None if "{{" in text else text for key, text in reader.labels.items()},
        has_other_keys=reader.has_other_keys or (reader.passes_keys and inputs.has_others),
        is_merged=reader.has_other_keys,
    )
    if reader.passes_keys:
        supply.keys.update(inputs.by_key)
        supply.field_for_key = None if reader.has_other_keys else inputs.field_for_key()
    supply.keys.update({key: inputs.used_by(key, text) for key, text in reader.templates.items()})
    supply.annotations.update({key: inputs.used_by(key, text) for key, text in reader.annotations.items()})
    for text in reader.other_templates:
        inputs.used_by("templateFrom", text)
    return supply


@dataclass(slots=True)
class _Inputs:
    """What the ExternalSecret fetches, by the key under which its templates see it."""

    reader: ExternalSecretReader
    judge: Judge
    warnings: list[str]
    chains: list[Chain] = field(default_factory=list)
    by_key: dict[str, list[Chain]] = field(default_factory=dict)
    has_others: bool = False  # whether it may fetch keys that are not known here
    extracts: list[tuple[Fetch, Read]] = field(default_factory=list)

    def add(self, fetch: Fetch, stores: Sequence[SecretStore]) -> None:
        if is_unfilled(fetch, stores) or UNFILLED.search(fetch.property or ""):
            outcome = Outcome(Verdict.UNKNOWN, problem="its name still holds a variable.")
            chain = self._chain(fetch, Read(fetch.key, fetch.property, ()), outcome, fetch.secret_key)
            self._give(fetch.secret_key if fetch.method is Method.DATA else None, chain)
        elif fetch.method is Method.FIND:
            self._add_find(fetch, stores)
        elif fetch.method is Method.EXTRACT:
            self._add_extract(fetch, replace(self._read(fetch, stores), needs_object=True))
        else:
            read = self._read(fetch, stores)
            self._give(fetch.secret_key, self._chain(fetch, read, self.judge.outcome(read), fetch.secret_key))

    def field_for_key(self) -> Callable[[str], Chain] | None:
        """Set if any further key could only be a field of that very name, in one entry."""
        sweeping = [fetch for fetch in self.reader.fetches if fetch.method is not Method.DATA]
        if len(sweeping) != 1 or not self.extracts or self.reader.has_other_inputs:
            return None
        fetch, read = self.extracts[0]
        return None if fetch.rewrites or fetch.property else partial(self._field, fetch, read)

    def used_by(self, key: str, template: str) -> list[Chain]:
        used = []
        for name, is_needed in inputs_of(template).items():
            if name not in self.by_key and is_needed and self.reader.manifest.is_final:
                self._add_missing_input(key, name)
            used += [
                chain
                for chain in self.by_key.get(name, ())
                if is_needed or chain.is_shown or not chain.is_broken
            ]
        for chain in used:
            chain.is_shown = True
        return used

    def _add_missing_input(self, key: str, name: str) -> None:
        if field_for_key := self.field_for_key():
            self.by_key[name] = [field_for_key(name)]
        elif not (self.has_others or self.reader.has_other_inputs):
            problem = (
                f"its template for {key} uses {name}, which it does not fetch.{suggestion(name, self.by_key)}"
            )
            outcome = Outcome(Verdict.BROKEN, None, problem, "Correct the template, or fetch that key.")
            chain = chain_of(self.reader.manifest, self.reader.manifest.location, None, outcome)
            self.by_key[name] = [self._kept(chain, key)]

    def _read(self, fetch: Fetch, stores: Sequence[SecretStore]) -> Read:
        entries = entries_for(fetch.key, stores)
        return Read(
            entries[0].name if stores else fetch.key,
            fetch.property,
            [Target(entry, fetch.property) for entry in entries],
            unknown_store=None if stores else fetch.store_ref,
            is_final=self.reader.manifest.is_final,
            reads_other_content=fetch.reads_other_content or any(is_pinned(fetch.key, e) for e in entries),
        )

    def _add_extract(self, fetch: Fetch, read: Read) -> None:
        outcome = self.judge.outcome(read)
        whole = self._chain(fetch, read, outcome)
        self.extracts.append((fetch, read))
        writer = outcome.writer
        if not writer or writer.fields is None or fetch.property or read.reads_other_content:
            self.has_others = True
            return
        # A broken entry is one finding, not one for each key that is then missing.
        self.has_others |= writer.keeps_other_fields or whole.is_broken
        earlier = self.judge.before.of(writer.entry) if self.judge.before else []
        lost = {name for each in earlier for name in each.fields or ()} - writer.fields.keys()
        for name in [*sorted(lost), *writer.fields]:
            key = key_for(fetch, name)
            self._give(key, whole, *([] if whole.is_broken else [self._field(fetch, read, name, key)]))
        if lost:
            self.warnings.append(
                f"{self.reader.manifest.label} at {fetch.location} takes every field of {writer.entry.name}, and "
                f"the plan removes {', '.join(sorted(lost))}. Its Secret loses those keys."
            )

    def _field(self, fetch: Fetch, whole: Read, name: str, key: str | None = None) -> Chain:
        targets = [Target(target.entry, name) for target in whole.targets]
        read = replace(whole, field=name, targets=targets, is_path=False, needs_object=False)
        chain = self._chain(fetch, read, self.judge.outcome(read), key or name)
        chain.is_shown = False
        return chain

    def _add_find(self, fetch: Fetch, stores: Sequence[SecretStore]) -> None:
        self.has_others = True
        judge, pattern = self.judge, Read(" ".join(filter(None, [fetch.key, fetch.regexp])) or "*", None, ())
        now = dict(_matches(fetch, stores, judge.after))
        judge.read_writers.update(now)
        if fetch.has_tags:
            self._chain(fetch, pattern, Outcome(Verdict.UNKNOWN, problem="it finds entries by their tags."))
            return
        earlier = _matches(fetch, stores, judge.before) if judge.before else ()
        outcomes = [(name, judge.removal_of(each)) for each, name in earlier if judge.is_removed(each)]
        outcomes += [(name, Outcome(Verdict.OK, each)) for each, name in now.items()]
        for name, outcome in outcomes:
            key = key_for(fetch, name)
            self._give(key, self._chain(fetch, None, outcome, key))
        if not outcomes:
            self._chain(fetch, pattern, Outcome(Verdict.UNWRITTEN))

    def _chain(self, fetch: Fetch, read: Read | None, outcome: Outcome, key: str | None = None) -> Chain:
        return self._kept(chain_of(self.reader.manifest, fetch.location, read, outcome), key)

    def _kept(self, chain: Chain, key: str | None) -> Chain:
        chain.link = replace(chain.link, secret=self.reader.secret or None, key=key or None)
        self.chains.append(chain)
        return chain

    def _give(self, key: str | None, *chains: Chain) -> None:
        if key and not UNFILLED.search(key):
            self.by_key[key] = list(chains)
        else:
            self.has_others = True


def _matches(fetch: Fetch, stores: Sequence[SecretStore], writers: Writers) -> Iterator[tuple[Written, str]]:
    path = fetch.key.strip("/")
    possible: Sequence[SecretStore | None] = stores or [None]
    for each in writers.all:
        entry = each.entry
        if entry.name and (path in entry.name or entry.store == "azure"):
            names = (found_as(fetch, store, entry) for store in possible)
            if name := next(filter(None, names), None):
                yield each, name
