import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import click

from outpub.cli import options
from outpub.cli.console import show, show_report
from outpub.config.from_hook import HookCall, take_call
from outpub.disk import locked
from outpub.model.report import IncompleteError, RefusedError, Report
from outpub.planning.changes import Permissions
from outpub.publishing import runs


@click.command()
@options.verbose
def hook() -> None:
    """The Terraform module's entry. Not for use by hand.

    Its settings and values come in OUTPUB_HOOK and OUTPUB_HOOK_VALUES_*.

    \b
    Example, in Terraform:
      module "publish" {
        source = "./outpub/terraform-module"
        to     = ["ssm://prod/eks"]
        values = { role_arn = aws_iam_role.karpenter.arn }
      }
    """
    call = take_call(os.environ)
    if call is None:
        show("The entries are kept, since remove_on_destroy is false.\n")
        return
    try:
        with _in_turn(call):
            if call.action == "publish":
                report, _ = runs.apply(call.config, Permissions(prune=True, adopt=call.adopt))
            else:
                report = runs.destroy(call.config, anchor=call.anchor)
    except (RefusedError, IncompleteError) as error:
        report = error.report
    show_report(_without_values(report), "text")


def _in_turn(call: HookCall) -> AbstractContextManager[None]:
    """Keeps a removal apart from the root module's other calls, which Terraform makes at the same time.

    No store can delete on condition, so it could otherwise delete an entry that another module has just adopted.
    """
    folder = Path(os.environ.get("TF_DATA_DIR") or ".terraform")
    return locked(folder, shared=call.action == "publish") if folder.is_dir() else nullcontext()


def _without_values(report: Report) -> Report:
    """Plain ones too: Terraform loses some sensitive marks on the way, so `plain` may list a secret."""
    return replace(
        report, changes=tuple(replace(c, before=None, after=None, fields=()) for c in report.changes)
    )
