"""One report on several environments. One that fails does not hide the others."""

from collections.abc import Sequence
from dataclasses import replace

from outpub.config.fleet import context_for
from outpub.config.types import Config
from outpub.model.errors import OutpubError
from outpub.verify.cluster_choice import ClusterChoice
from outpub.verify.findings import Row, StrayScope, Verification
from outpub.verify.run import verify


def verify_fleet(configs: Sequence[Config], choice: ClusterChoice | None) -> Verification:
    if len(configs) == 1:
        return _verify(configs[0], choice)
    rows: list[Row] = []
    strays: list[StrayScope] = []
    warnings: list[str] = []
    errors: list[str] = []
    for config in configs:
        try:
            found = _verify(config, choice)
        except OutpubError as error:
            errors += (f"{config.env}: {problem}" for problem in error.problems)
            continue
        rows += (replace(row, env=config.env) for row in found.rows)
        strays += found.stray_scopes
        warnings += (f"{config.env}: {warning}" for warning in found.warnings)
    return Verification(tuple(rows), tuple(dict.fromkeys(strays)), tuple(warnings), tuple(errors))


def _verify(config: Config, choice: ClusterChoice | None) -> Verification:
    return verify(config, choice and replace(choice, context=context_for(config, choice.context)))
