"""Warnings about the files that a run changes."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from outpub.disk import yaml_files
from outpub.manifests.external_secret import must_stay, not_yet_fetched
from outpub.manifests.generated import KUSTOMIZATION, is_hand_written_object, origin_of
from outpub.model.consumers import ExternalSecret, ResolvedConsumer
from outpub.model.report import Action
from outpub.publishing.folders import Edit


def taken_over(edits: list[Edit]) -> Iterator[str]:
    for edit in edits:
        if edit.action is Action.UPDATE and (old := origin_of(edit.old or "")) != origin_of(edit.new or ""):
            yield f"{edit.path} was generated from {old}. If that is still in use, give the two their own folders."


def left_unlisted(edits: list[Edit]) -> Iterator[str]:
    """Warns of hand-written manifests in an out folder.

    Once a folder has a kustomization, Argo CD syncs only what that lists, and may prune the rest.
    """
    for folder in (edit.path.parent for edit in edits if edit.path.name == KUSTOMIZATION):
        generated = (e.path.name for e in edits if e.path.parent == folder and origin_of(e.old or ""))
        others = yaml_files(folder, skip=generated)
        if names := [path.name for path, text in others if is_hand_written_object(text)]:
            yield (
                f"{folder / KUSTOMIZATION} lists only generated manifests, so Argo CD and kubectl -k leave out "
                f"{', '.join(names)}. Keep hand-written manifests in another folder."
            )


def inside_charts(out_folders: Iterable[Path]) -> Iterator[str]:
    for out in out_folders:
        real = Path(os.path.realpath(out))
        if any(
            up.name == "templates" and up.with_name("Chart.yaml").is_file() for up in (real, *real.parents)
        ):
            yield (
                f"{out} is among a chart's templates, where Helm would evaluate ESO's {{{{ }}}} and install "
                f"{KUSTOMIZATION}. Choose an out folder outside the chart, and sync it as a second source."
            )


def left_incomplete(consumers: list[ResolvedConsumer], edits: list[Edit]) -> Iterator[str]:
    """Warns of files that lack keys.

    With --only, another source's keys come from the file, which may not have them yet.
    """
    by_label = {edit.label: edit for edit in edits}
    for resolved in consumers:
        if not resolved.partial or (edit := by_label.get(resolved.consumer.label)) is None:
            continue
        waiting = [key for key in resolved.keys if key.carried]
        if isinstance(resolved.consumer, ExternalSecret):
            if must_stay(resolved, resolved.consumer, edit.old):
                yield f"{edit.path} is left as it is, since its change needs all its sources. Run without --only."
                continue
            waiting = not_yet_fetched(resolved, edit.old)
        elif edit.old is not None:
            continue
        if waiting:
            needs = ", ".join(dict.fromkeys(str(key.assignment.binding) for key in waiting))
            yield f"{edit.label} lacks {needs} until a run for that source."
