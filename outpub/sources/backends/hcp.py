"""HCP Terraform and Terraform Enterprise."""

from collections.abc import Iterator
from contextlib import suppress

from outpub.model.errors import OutpubError, SourceError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.model.values import Json, Number
from outpub.sources.backends import remote
from outpub.sources.backends.hcp_tokens import token_for
from outpub.sources.formats.documents import Document, find_documents
from outpub.sources.formats.outputs import checked
from outpub.sources.formats.parse import MissingStateError, parse
from outpub.sources.formats.resources import Reducer

# The API answers 503 for some seconds while it processes a new state.
_ATTEMPTS = 8
_MOST_PAGES = 1000
_NOT_THE_API = "the reply is not that of HCP Terraform's API. Check the host."


class HcpWorkspace:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        url.allow(["workspace"])
        self._host, self._organization, name = remote.parts_of(
            url, r"(?a)([\w.-]+(?::[0-9]{1,5})?)/([\w-]+)/([\w-]+)", "HOST/ORG/WORKSPACE"
        )
        # With the remote backend's `prefix`, the path ends in that prefix.
        self._name = name + (remote.workspace_of(url) or "")
        self._api = f"https://{self._host}/api/v2/"
        self._variable = "TF_TOKEN_" + self._host.lower().partition(":")[0].replace("-", "__").replace(
            ".", "_"
        )
        self._remedy = f"Check the token in {self._variable}, or run: terraform login {self._host}"

    def read(self, reducer: Reducer | None) -> Snapshot:
        from outpub.sources.backends import web

        self._access = web.WebAccess(self._api, f"Bearer {self._token()}")
        match remote.retrying(self._workspace):
            case {"data": {"id": str(workspace)}}:
                return remote.retrying(
                    lambda: self._state(workspace, reducer) or self._outputs(workspace), _ATTEMPTS
                )
            case None:
                raise SourceError(
                    f"{self._organization} has no workspace {self._name} that this token may see. "
                    "Check both names, and the token's team."
                )
        raise SourceError(_NOT_THE_API)

    def _state(self, workspace: str, reducer: Reducer | None) -> Snapshot | None:
        """Reads the whole state, or gives None if the token may not.

        The state has the lineage and exact numbers, but needs a wider permission than the outputs.
        """
        from outpub.sources.backends import web

        match self._get(f"workspaces/{workspace}/current-state-version"):
            case {"data": {"attributes": {"hosted-state-download-url": str(address)}}} if address:
                with web.get(web.resolve(self._api, address), self._access) as reply:
                    if reply.status not in (403, 404):
                        reply.check(self._remedy)
                        return parse(reply, reducer)
        return None

    def _outputs(self, workspace: str) -> Snapshot:
        outputs = {}
        for item in self._listed(workspace):
            match item:
                case {"id": str(identifier), "attributes": dict({"name": str(name)}) as fields}:
                    sensitive = fields.get("sensitive") is not False
                    data = self._revealed(identifier, name) if sensitive else fields.get("value")
                    if data is not None:
                        outputs[name] = checked(name, data, sensitive)
                case _:
                    raise SourceError(_NOT_THE_API)
        warning = "the token may read outputs but not the state, so its lineage and serial are not checked."
        return Snapshot(outputs, warnings=(warning,))

    def _listed(self, workspace: str) -> Iterator[Json]:
        path, query = f"workspaces/{workspace}/current-state-version-outputs", ""
        for _ in range(_MOST_PAGES):
            page = self._get(path + query)
            if page is None:
                raise MissingStateError(
                    "the workspace has no state, or the token may not read its outputs. "
                    "Apply first, or grant that permission."
                )
            if not isinstance(items := page.get("data"), list):
                break
            yield from items
            match page:
                case {"meta": {"pagination": {"next-page": Number(number)}}}:
                    query = f"?page[number]={number}"
                case _:
                    return
        raise SourceError(_NOT_THE_API)

    def _revealed(self, identifier: str, name: str) -> Json:
        """Fetches one sensitive output. The list has null in place of each sensitive value."""
        match self._get(f"state-version-outputs/{identifier}"):
            case {"data": {"attributes": {"value": data}}} if data is not None:
                return data
        checked(name, None, True)
        raise SourceError(f"the sensitive output {name} was withheld. Let the token read state versions.")

    def _get(self, path: str) -> Document | None:
        """Fetches one document. Gives None for what is missing or forbidden, which the API does not tell apart."""
        from outpub.sources.backends import web

        with web.get(self._api + path, self._access) as reply:
            if reply.status in (403, 404):
                return None
            reply.check(self._remedy)
            documents = find_documents(reply).documents
        if len(documents) != 1:
            raise SourceError(_NOT_THE_API)
        return documents[0]

    def _discover(self) -> bool:
        """Looks for the API where the host says that it is. Returns whether that is somewhere else."""
        from outpub.sources.backends import web

        with (
            suppress(OutpubError),
            web.get(f"https://{self._host}/.well-known/terraform.json", self._access) as reply,
        ):
            for document in find_documents(reply).documents if reply.status == 200 else ():
                api = web.resolve(self._api, str(document.get("tfe.v2", self._api))).removesuffix("/") + "/"
                # The token is for this host alone.
                if api != self._api and api.startswith(f"https://{self._host}/"):
                    self._api = api
                    return True
        return False

    def _workspace(self) -> Document | None:
        path = f"organizations/{self._organization}/workspaces/{self._name}"
        return self._get(path) or (self._get(path) if self._discover() else None)

    def _token(self) -> str:
        if token := token_for(self._host):
            return token
        raise SourceError(f"there is no token. Set {self._variable}, or run: terraform login {self._host}")
