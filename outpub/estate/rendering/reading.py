"""From a job to the facts and the deployers in what it renders."""

from dataclasses import dataclass, field, replace

from outpub.estate.deployers.in_values import deployers_in
from outpub.estate.deployers.registry import HAS_DEPLOYERS, is_deployer
from outpub.estate.facts import Copies, Fact, Flaw, Need, Unread
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.kinds.registry import HAS_FACTS, READS_ENTRIES
from outpub.estate.kinds.walk import Setting, facts_in, facts_in_values, object_of, objects_in
from outpub.estate.origins import Deployment, Doubt, Origin, stronger
from outpub.estate.rendering.documents import TEMPLATE_SIGN, documents_in, is_valid, without_definitions
from outpub.estate.rendering.files import read_text
from outpub.estate.rendering.helm import render_chart
from outpub.estate.rendering.jobs import ChartJob, Destination, FilesJob, Job, OverlayJob, Piece, Rendered
from outpub.estate.rendering.kustomize import render_overlay
from outpub.estate.rendering.locating import Original, always, in_file
from outpub.estate.rendering.variables import Substitution, Variables
from outpub.estate.rendering.workshop import Workshop
from outpub.manifests.generated import origin_of
from outpub.model.errors import ConfigError, LineError


@dataclass(slots=True, repr=False)
class Reading:
    facts: list[Fact | Unread] = field(default_factory=list)
    deployers: list[tuple[KubeObject, tuple[Original, ...]]] = field(default_factory=list)


def render(job: Job, destination: Destination, workshop: Workshop) -> Rendered:
    if isinstance(job, ChartJob):
        return render_chart(job, destination, workshop)
    if isinstance(job, OverlayJob):
        return render_overlay(job, destination, workshop)
    if not isinstance(job, FilesJob):
        return Rendered(
            [
                Piece(
                    job.text,
                    job.location.file,
                    always(job.location),
                    destination.deployer,
                    originals=destination.originals,
                )
            ]
        )
    rendered = Rendered(reached=list(job.files))
    for path in job.files:
        file = workshop.repositories.shown(path)
        try:
            text = read_text(path)
        except ConfigError as error:
            rendered.unread.append(Unread(file, error.problems[0], is_fault=True))
        else:
            rendered.pieces.append(Piece(text, file, in_file(file), originals=(Original(file, text),)))
    return rendered


def read(piece: Piece, destination: Destination, *, follows: bool = True) -> Reading:
    """Unless it `follows` them, deployers are searched like any other object."""
    text, reading = without_definitions(piece.text), Reading()
    variables = destination.variables
    variables = variables if variables and variables.may_be_used_in(text) else None
    is_wanted = variables or piece.values_of or HAS_FACTS.search(text) or HAS_DEPLOYERS.search(text)
    if not is_wanted and (piece.unit or _is_other_json(piece) or is_valid(text)):
        return reading
    deployment = Deployment(
        piece.unit, destination.env, destination.deployer, destination.source, origin_of(text) is not None
    )
    setting = Setting(
        piece.locator,
        deployment,
        piece.namespace or destination.namespace,
        stronger(destination.doubt, piece.doubt),
        bool(piece.namespace),
    )
    for document in documents_in(text):
        if isinstance(document, LineError):
            place = (
                piece.file
                if piece.unit and piece.unit != piece.file
                else f"{piece.file}:{piece.lines_before + document.line}"
            )
            hides = bool(READS_ENTRIES.search(text))
            if hides or not _may_be_invalid(piece, destination):
                reading.facts.append(Unread(place, document.problem, is_fault=True, hides_readers=hides))
        elif piece.values_of:
            _add_values(reading, document, setting, piece, piece.values_of)
        else:
            if variables:
                document = _substituted(document, variables, setting, reading)
            _add(reading, document, setting, piece, follows)
    reading.facts += _twice_named(reading.facts) if not piece.unit else []
    return reading


def _is_other_json(piece: Piece) -> bool:
    """Many tools have JSON of their own, with comments in it."""
    return piece.file.endswith(".json") and "apiVersion" not in piece.text


def _may_be_invalid(piece: Piece, destination: Destination) -> bool:
    """Whether the text is another tool's, or is a file that nothing deploys and that has nothing of interest."""
    text = piece.text
    if _is_other_json(piece):
        return True
    is_template, is_unreached = bool(TEMPLATE_SIGN.search(text)), destination.doubt is Doubt.UNREACHED
    if HAS_FACTS.search(text) or HAS_DEPLOYERS.search(text):
        return is_template and is_unreached
    return is_unreached or (is_template and not destination.deployer)


def _add(reading: Reading, document: object, setting: Setting, piece: Piece, follows: bool) -> None:
    objects = list(objects_in(document)) if follows else []
    if not any(map(is_deployer, objects)):
        reading.facts += facts_in(document, setting)
        return
    for data in objects:
        if is_deployer(data):
            reading.deployers.append((object_of(data, setting), piece.originals))
        else:
            reading.facts += facts_in(data, setting)


def _add_values(reading: Reading, values: object, setting: Setting, piece: Piece, owner: Origin) -> None:
    embedded = list(deployers_in(values))
    reading.facts += facts_in_values(values, owner, setting, [each.written for each in embedded])
    for each in embedded:
        doubt = setting.doubt or (None if each.is_whole else Doubt.NOT_RENDERED)
        reading.deployers.append((object_of(each.data, replace(setting, doubt=doubt)), piece.originals))


def _substituted(document: object, variables: Variables, setting: Setting, reading: Reading) -> object:
    """The document with Flux's variables filled in. Each use of one is a need."""
    substitution = Substitution(variables)
    filled, doubt = substitution.filled(document), None
    if not variables.are_filled_in:
        filled, doubt = document, Doubt.MAY_BE_TEXT
    for data in list(objects_in(filled))[:1]:
        obj, needs = object_of(data, setting), dict[str, Need]()
        for use in substitution.uses:
            if use.name not in needs or needs[use.name].is_optional:
                location = obj.locate_in_text(use.holder, use.key, use.line, use.name)
                origin = replace(obj.origin, doubt=setting.doubt)
                needs[use.name] = Need(
                    origin, location, variables.sources, use.name, is_optional=use.has_default, doubt=doubt
                )
        reading.facts += needs.values()
    return filled


def _twice_named(facts: list[Fact | Unread]) -> list[Flaw]:
    """Of two objects with one name in one file, only the last is applied."""
    first: dict[object, Origin] = {}
    flaws = []
    for origin in (fact.origin for fact in facts if isinstance(fact, Copies) and fact.name):
        if (earlier := first.setdefault(origin.identity, origin)) is not origin:
            problem = f"{origin} is also at {earlier.location}, and only the last of the two is applied."
            flaws.append(Flaw(origin, origin.location, problem, "Rename or remove one."))
    return flaws
