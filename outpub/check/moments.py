"""The estate at one moment: all that Terraform, the config and the manifests say."""

from collections.abc import Sequence
from dataclasses import dataclass

from outpub.config.types import Config
from outpub.estate.facts import Fact, Unread
from outpub.estate.rendering.gather import Gatherer, Survey
from outpub.estate.terraform import Resources


@dataclass(frozen=True, slots=True, repr=False)
class Moment:
    facts: Sequence[Fact]
    unread: Sequence[Unread]
    survey: Survey  # of the manifests alone
    terraform_roots: Sequence[str] = ()  # the folders whose source was read


def moment_of(config: Config, gatherer: Gatherer, resources: Resources, declared: Sequence[Fact]) -> Moment:
    """For a base commit, the config's folders and the gatherer's repositories are those of its copy."""
    given = [*resources.facts, *declared]
    survey = gatherer.survey(given, resources.deploying)
    # The config says what its own manifests will be, so their files and live copies add nothing.
    generated = {fact.origin.identity for fact in declared}
    others = (
        [fact for fact in survey.facts if fact.origin.identity not in generated]
        if generated
        else survey.facts
    )
    return Moment([*given, *others], [*resources.unread, *survey.unread], survey)
