"""The methods of plugin protocol 6. Whatever goes wrong becomes a diagnostic."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from outpub.model.errors import OutpubError, bug_report
from outpub.provider import messages, schema
from outpub.provider.ignored import WrittenArguments
from outpub.provider.memory import Memory
from outpub.provider.messages import Diagnostic, DynamicValue, Empty
from outpub.provider.values import packed, unpacked
from outpub.reports.runner_commands import inert
from outpub.reports.summary import printable

if TYPE_CHECKING:
    from outpub.provider.change import NextState
    from outpub.provider.resource import Entries

_TOO_OLD = (
    "this provider needs Terraform or OpenTofu 1.11 or later, since older ones would keep its secrets in the "
    "state. Upgrade, or use outpub's module."
)


class Service:
    def __init__(self) -> None:
        self._entries: Entries | None = None
        self._loading = threading.Lock()
        self._written = WrittenArguments()
        self.methods: dict[str, Callable[[Any], Any]] = {
            "GetProviderSchema": self.get_schema,
            "GetResourceIdentitySchemas": self.agree,
            "GetFunctions": self.agree,
            "ValidateProviderConfig": self.agree,
            "ConfigureProvider": self.agree,
            "ValidateResourceConfig": self.validate,
            "UpgradeResourceState": self.upgrade,
            "ReadResource": self.read,
            "PlanResourceChange": self.plan,
            "ApplyResourceChange": self.apply,
            "ImportResourceState": self.import_state,
            "MoveResourceState": self.move,
            "StopProvider": self.stop_provider,
        }

    @property
    def entries(self) -> "Entries":
        """Loaded on first use, since Terraform also starts a provider just to get its schema or to validate."""
        with self._loading:
            from outpub.provider.resource import Entries

            self._entries = self._entries or Entries()
            return self._entries

    def agree(self, _request: Empty) -> Empty:
        return Empty()

    def get_schema(self, _request: Empty) -> messages.SchemaReply:
        resources = [messages.NamedSchema(schema.TYPE, schema.RESOURCE)]
        return messages.SchemaReply(
            messages.Schema(), resources, messages.ServerCapabilities(True, True, True)
        )

    def validate(self, request: messages.ValidateRequest) -> messages.ValidateReply:
        if config := unpacked(request.config):
            self._written.note(config)
        is_new_enough = request.client_capabilities.write_only_attributes_allowed
        return messages.ValidateReply([] if is_new_enough else [_diagnostic(messages.ERROR, _TOO_OLD)])

    def upgrade(self, request: messages.UpgradeRequest) -> messages.StateReply:
        if request.version > schema.VERSION:
            problem = "a newer outpub wrote this resource's state. Upgrade this one."
            return messages.StateReply(diagnostics=[_diagnostic(messages.ERROR, problem)])
        return messages.StateReply(
            DynamicValue(json=schema.upgraded(request.version, request.raw_state.json))
        )

    def read(self, request: messages.ReadRequest) -> messages.StateReply:
        reply = messages.StateReply(request.current_state, private=request.private)
        with _diagnosed(reply.diagnostics):
            if state := unpacked(request.current_state):
                _fill(reply, self.entries.refresh(state, Memory.decode(request.private)))
        return reply

    def plan(self, request: messages.PlanRequest) -> messages.PlanReply:
        reply = messages.PlanReply(request.prior_state, request.private)
        with _diagnosed(reply.diagnostics):
            config, prior = unpacked(request.config), unpacked(request.prior_state)
            memory = Memory.decode(request.private)
            if config is not None:
                is_ignored = prior is not None and self._written.are_secrets_ignored(config, prior)
                _fill(reply, self.entries.plan(config, prior, replace(memory, ignores_secrets=is_ignored)))
            elif prior is not None:
                _fill(reply, self.entries.plan_destroy(prior, memory))
        return reply

    def apply(self, request: messages.ApplyRequest) -> messages.ApplyReply:
        reply = messages.ApplyReply(request.prior_state, request.private)
        with _diagnosed(reply.diagnostics):
            config, planned, prior = map(
                unpacked, (request.config, request.planned_state, request.prior_state)
            )
            secrets = config["secrets"] if config else None
            _fill(reply, self.entries.apply(secrets, planned, prior, Memory.decode(request.private)))
        return reply

    def import_state(self, request: messages.ImportRequest) -> messages.ImportReply:
        reply = messages.ImportReply()
        with _diagnosed(reply.diagnostics):
            connections = self.entries.connect()
            from outpub.provider.arrivals import imported

            answer = imported(request.id, connections)
            reply.resources.append(
                messages.Imported(schema.TYPE, packed(answer.state), answer.memory.encode())
            )
        return reply

    def move(self, request: messages.MoveRequest) -> messages.StateReply:
        reply = messages.StateReply()
        with _diagnosed(reply.diagnostics):
            with self._loading:
                from outpub.provider.arrivals import moved
            _fill(reply, moved(request.source_type_name, request.source_state.json))
        return reply

    def stop_provider(self, _request: Empty) -> Empty:
        if self._entries:
            self._entries.stop()
        return Empty()


def _fill(reply: messages.StateReply | messages.PlanReply | messages.ApplyReply, answer: "NextState") -> None:
    reply.state, reply.private = packed(answer.state), answer.memory.encode()
    reply.diagnostics += (_diagnostic(messages.WARNING, warning) for warning in answer.warnings)
    reply.diagnostics += (_diagnostic(messages.ERROR, error) for error in answer.errors)


@contextmanager
def _diagnosed(diagnostics: list[Diagnostic]) -> Iterator[None]:
    try:
        yield
    except OutpubError as error:
        diagnostics += (_diagnostic(messages.ERROR, problem) for problem in error.problems)
    except Exception as error:
        diagnostics.append(_diagnostic(messages.ERROR, bug_report(error)))


def _diagnostic(severity: int, message: str) -> Diagnostic:
    """Terraform wraps a detail but not a summary, and shows only one of the warnings that share a summary."""
    summary, stop, remedy = inert(printable(message)).partition(". ")
    return Diagnostic(severity, f"outpub: {summary}{stop.strip()}", remedy)
