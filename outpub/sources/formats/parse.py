"""From a stream of any shape to its outputs."""

import io

from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.sources.formats import outputs, secrets
from outpub.sources.formats.detect import Shape, the_document
from outpub.sources.formats.documents import Document, find_documents
from outpub.sources.formats.text import Readable

# Deep enough for an encrypted state in a Kubernetes Secret.
_MOST_WRAPPINGS = 2


class MissingStateError(SourceError):
    """The place could be read, and holds no state."""


def parse(stream: Readable, wrappings: int = 0) -> Snapshot | None:
    """None if the stream is blank. What that means depends on where it came from."""
    found = find_documents(stream)
    if not found.documents and not found.log.strip("\ufeff \t\n"):
        return None
    shape, document = the_document(found, "terraform output -json")
    match shape:
        case Shape.STATE:
            return outputs.from_state(document)
        case Shape.OUTPUT:
            return outputs.from_output_json(document)
        case Shape.SHOW:
            return outputs.from_show_json(document)
        case Shape.ENCRYPTED:
            from outpub.sources.formats.encrypted import decrypt

            return _unwrapped(decrypt(document), wrappings)
        case Shape.SECRETS:
            return parse_secrets(secrets.listed(document), wrappings)
        case Shape.PLAN:
            raise SourceError(
                "it is a plan, whose values are not applied yet. To check it, use: outpub plan --tfplan. "
                "To publish, apply it and use: terraform output -json"
            )
    raise SourceError(
        "it is .terraform/terraform.tfstate, which only says where the state is. "
        "Give outpub the folder that holds .terraform, or use: terraform state pull"
    )


def parse_secrets(parts: list[Document], wrappings: int = 0) -> Snapshot:
    return _unwrapped(secrets.joined_state(parts), wrappings)


def _unwrapped(content: bytes, wrappings: int) -> Snapshot:
    snapshot = parse(io.BytesIO(content), wrappings + 1) if wrappings < _MOST_WRAPPINGS else None
    if snapshot is None:
        raise MissingStateError("there is no state inside it. Apply first, or use: terraform state pull")
    return snapshot
