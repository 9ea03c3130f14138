"""The parts of plugin protocol 6 that outpub uses. Messages of one shape share a class."""

from dataclasses import dataclass, field
from typing import Annotated

from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

ERROR, WARNING = 1, 2


@dataclass(repr=False)
class Empty(BaseMessage):
    """Also any message whose fields are of no use here."""


@dataclass(repr=False)
class DynamicValue(BaseMessage):
    msgpack: Annotated[bytes, Field(1)] = b""
    json: Annotated[bytes, Field(2)] = b""


@dataclass(repr=False)
class RawState(BaseMessage):
    json: Annotated[bytes, Field(1)] = b""


@dataclass(repr=False)
class Diagnostic(BaseMessage):
    severity: Annotated[int, Field(1)] = 0
    summary: Annotated[str, Field(2)] = ""
    detail: Annotated[str, Field(3)] = ""


@dataclass(repr=False)
class Attribute(BaseMessage):
    name: Annotated[str, Field(1)] = ""
    type: Annotated[bytes, Field(2)] = b""
    description: Annotated[str, Field(3)] = ""
    required: Annotated[bool, Field(4)] = False
    optional: Annotated[bool, Field(5)] = False
    computed: Annotated[bool, Field(6)] = False
    sensitive: Annotated[bool, Field(7)] = False
    write_only: Annotated[bool, Field(11)] = False


@dataclass(repr=False)
class Block(BaseMessage):
    attributes: Annotated[list[Attribute], Field(2)] = field(default_factory=list)


@dataclass(repr=False)
class Schema(BaseMessage):
    version: Annotated[int, Field(1)] = 0
    block: Annotated[Block, Field(2)] = field(default_factory=Block)


@dataclass(repr=False)
class NamedSchema(BaseMessage):
    """One item of a map."""

    name: Annotated[str, Field(1)] = ""
    schema: Annotated[Schema, Field(2)] = field(default_factory=Schema)


@dataclass(repr=False)
class ServerCapabilities(BaseMessage):
    plan_destroy: Annotated[bool, Field(1)] = False
    get_provider_schema_optional: Annotated[bool, Field(2)] = False
    move_resource_state: Annotated[bool, Field(3)] = False


@dataclass(repr=False)
class ClientCapabilities(BaseMessage):
    write_only_attributes_allowed: Annotated[bool, Field(2)] = False


@dataclass(repr=False)
class SchemaReply(BaseMessage):
    provider: Annotated[Schema, Field(1)] = field(default_factory=Schema)
    resource_schemas: Annotated[list[NamedSchema], Field(2)] = field(default_factory=list)
    server_capabilities: Annotated[ServerCapabilities, Field(6)] = field(default_factory=ServerCapabilities)


@dataclass(repr=False)
class ValidateRequest(BaseMessage):
    config: Annotated[DynamicValue, Field(2)] = field(default_factory=DynamicValue)
    client_capabilities: Annotated[ClientCapabilities, Field(3)] = field(default_factory=ClientCapabilities)


@dataclass(repr=False)
class ValidateReply(BaseMessage):
    diagnostics: Annotated[list[Diagnostic], Field(1)] = field(default_factory=list)


@dataclass(repr=False)
class UpgradeRequest(BaseMessage):
    version: Annotated[int, Field(2)] = 0
    raw_state: Annotated[RawState, Field(3)] = field(default_factory=RawState)


@dataclass(repr=False)
class ReadRequest(BaseMessage):
    current_state: Annotated[DynamicValue, Field(2)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(3)] = b""


@dataclass(repr=False)
class StateReply(BaseMessage):
    """The reply to an upgrade, a read and a move."""

    state: Annotated[DynamicValue, Field(1)] = field(default_factory=DynamicValue)
    diagnostics: Annotated[list[Diagnostic], Field(2)] = field(default_factory=list)
    private: Annotated[bytes, Field(3)] = b""


@dataclass(repr=False)
class PlanRequest(BaseMessage):
    prior_state: Annotated[DynamicValue, Field(2)] = field(default_factory=DynamicValue)
    config: Annotated[DynamicValue, Field(4)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(5)] = b""


@dataclass(repr=False)
class PlanReply(BaseMessage):
    state: Annotated[DynamicValue, Field(1)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(3)] = b""
    diagnostics: Annotated[list[Diagnostic], Field(4)] = field(default_factory=list)


@dataclass(repr=False)
class ApplyRequest(BaseMessage):
    prior_state: Annotated[DynamicValue, Field(2)] = field(default_factory=DynamicValue)
    planned_state: Annotated[DynamicValue, Field(3)] = field(default_factory=DynamicValue)
    config: Annotated[DynamicValue, Field(4)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(5)] = b""


@dataclass(repr=False)
class ApplyReply(BaseMessage):
    state: Annotated[DynamicValue, Field(1)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(2)] = b""
    diagnostics: Annotated[list[Diagnostic], Field(3)] = field(default_factory=list)


@dataclass(repr=False)
class ImportRequest(BaseMessage):
    id: Annotated[str, Field(2)] = ""


@dataclass(repr=False)
class Imported(BaseMessage):
    type_name: Annotated[str, Field(1)] = ""
    state: Annotated[DynamicValue, Field(2)] = field(default_factory=DynamicValue)
    private: Annotated[bytes, Field(3)] = b""


@dataclass(repr=False)
class ImportReply(BaseMessage):
    resources: Annotated[list[Imported], Field(1)] = field(default_factory=list)
    diagnostics: Annotated[list[Diagnostic], Field(2)] = field(default_factory=list)


@dataclass(repr=False)
class MoveRequest(BaseMessage):
    source_type_name: Annotated[str, Field(2)] = ""
    source_state: Annotated[RawState, Field(4)] = field(default_factory=RawState)
