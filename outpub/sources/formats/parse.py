"""From a stream of any format to its outputs."""

import io
from dataclasses import replace

from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.sources.formats import outputs, secrets
from outpub.sources.formats.detect import Format, choose_document
from outpub.sources.formats.documents import Document, find_documents
from outpub.sources.formats.resources import Reducer
from outpub.sources.formats.text import Readable

# Deep enough for an encrypted state in a Kubernetes Secret.
_MOST_WRAPPINGS = 2


class MissingStateError(SourceError):
    """The location could be read, and holds no state."""


def parse(stream: Readable, reducer: Reducer | None = None, wrappings: int = 0) -> Snapshot | None:
    """The stream's outputs, or None if it is blank. What that means depends on where it came from."""
    contents = find_documents(stream, reducer)
    if not contents.documents and not contents.log.strip("\ufeff \t\n"):
        return None
    kind, document = choose_document(contents, "terraform output -json")
    match kind:
        case Format.STATE:
            return replace(outputs.from_state(document), scan=contents.scan)
        case Format.OUTPUT:
            return outputs.from_output_json(document)
        case Format.SHOW:
            return replace(outputs.from_show_json(document), scan=contents.scan)
        case Format.ENCRYPTED:
            from outpub.sources.formats.encrypted import decrypt

            return _unwrapped(decrypt(document), reducer, wrappings)
        case Format.SECRETS:
            return parse_secrets(secrets.listed(document), reducer, wrappings)
        case Format.PLAN:
            raise SourceError(
                "it is a plan, whose values are not applied yet. To check it, give it to --tfplan. "
                "To publish, apply it and use: terraform output -json"
            )
    raise SourceError(
        "it is .terraform/terraform.tfstate, which only says where the state is. "
        "Give outpub the folder that holds .terraform, or use: terraform state pull"
    )


def parse_secrets(parts: list[Document], reducer: Reducer | None, wrappings: int = 0) -> Snapshot:
    return _unwrapped(secrets.joined_state(parts), reducer, wrappings)


def _unwrapped(content: bytes, reducer: Reducer | None, wrappings: int) -> Snapshot:
    snapshot = parse(io.BytesIO(content), reducer, wrappings + 1) if wrappings < _MOST_WRAPPINGS else None
    if snapshot is None:
        raise MissingStateError("there is no state inside it. Apply first, or use: terraform state pull")
    return snapshot
