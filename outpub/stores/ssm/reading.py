"""Finds SSM parameters, with a number of requests that does not grow with the account.

Values and descriptions come from different requests, and the descriptions can lag. They are taken together
only when both show the same version.
"""

import logging
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from outpub.model.errors import TransientError
from outpub.remote.aws.errors import DENIED
from outpub.remote.aws.session import Reply
from outpub.remote.pacing import Pacer
from outpub.remote.retries import CATCH_UP_ATTEMPTS, retry
from outpub.remote.statuses import RejectedError
from outpub.stores.aws.api import AwsApi, chunks, shortest_prefixes
from outpub.stores.base import NEARBY
from outpub.stores.ssm.parameter import Parameter, with_slash

log = logging.getLogger(__name__)
Parameters: TypeAlias = dict[str, Parameter]  # by name, with its leading slash
# Fills a dict with what one request, or one series of pages, gives.
_Job: TypeAlias = tuple[Parameters, Callable[[], Parameters]]

VALUES_PER_PAGE = 10
DESCRIPTIONS_PER_PAGE = 50
VALUES_PER_FILTER = 50
_CANNOT_DECRYPT = DENIED | {"InvalidKeyId"}


class ParameterReader:
    def __init__(self, api: AwsApi, pacer: Pacer) -> None:
        self._api = api
        self._pacer = pacer
        # What this run wrote. Their descriptions are known, and need not be waited for.
        self.written: Parameters = {}

    def read(self, folders: Sequence[str], names: Sequence[str], *, deep: bool = False) -> Parameters:
        """The named parameters with their values, and the others in the folders without."""
        listed: Parameters = {}
        got: Parameters = {}
        listing = _Listing(self._api, folders, deep=deep)
        # A page shows whether the account is crowded, and so which requests are the right ones.
        listing.read_page()
        if not listing.is_sparse:
            jobs = self._value_jobs(got, names, decrypt=True)
            if not folders:
                jobs = self._description_jobs(listed, names) + jobs
            self._run([(listed, listing.read_while_dense), *jobs])
        if listing.is_sparse:
            self._walk(listing, names, listed, got)
        wanted = {name: got[name] for name in map(with_slash, names) if name in got}
        others = {name: listed[name] for name in listed.keys() - set(map(with_slash, names))}
        return others | self._joined(wanted, listed, decrypt=True)

    def first_below(self, folder: str, known: Container[str]) -> Parameters:
        """Describes the parameters below a folder, as far as a few pages show them."""
        listing = _Listing(self._api, [folder], deep=True)
        listing.read_page()
        for _ in range(NEARBY // DESCRIPTIONS_PER_PAGE):
            if not listing.is_sparse:
                listing.read_page()
        return {name: found for name, found in listing.found.items() if name not in known}

    def current(self, names: Sequence[str], *, decrypt: bool) -> Parameters:
        """Those of a few names that exist, with their descriptions."""
        got = self.values(names, decrypt=decrypt)
        return self._joined(got, self.described([found.name for found in got.values()]), decrypt=decrypt)

    def described(self, names: Sequence[str], tags: Mapping[str, str] | None = None) -> Parameters:
        """Describes parameters, without their values.

        With `tags`, only those that have them all. Listings show no tags, but can filter by them.
        """
        listed: Parameters = {}
        self._run(self._description_jobs(listed, names, tags))
        return listed

    def values(self, names: Sequence[str], *, decrypt: bool) -> Parameters:
        got: Parameters = {}
        self._run(self._value_jobs(got, names, decrypt=decrypt))
        return got

    def _walk(self, listing: "_Listing", names: Sequence[str], listed: Parameters, got: Parameters) -> None:
        """Reads the parameters below a path. GetParametersByPath reads only its path, but shows no descriptions."""
        has_values = bool(got) or not names
        try:
            walks = self._pacer.each(
                partial(self._walk_folder, deep=listing.deep, decrypt=not has_values), listing.folders
            )
        except RejectedError as error:
            # `outpub policy` does not grant a store's whole path, which would give other people's values too.
            if error.code not in DENIED or not listing.deep:
                raise
            log.info(
                "%s may not be read by path, so the whole account is listed.", ", ".join(listing.folders)
            )
            listed |= listing.read_to_the_end()
            return
        walked = {name: found for walk in walks for name, found in walk.items()}
        listed |= listing.found
        jobs = self._description_jobs(listed, sorted({*walked, *map(with_slash, names)} - listed.keys()))
        if not has_values:
            got |= {name: found for name, found in walked.items() if found.text is not None}
            jobs += self._value_jobs(got, [n for n in names if with_slash(n) not in got], decrypt=True)
        self._run(jobs)

    def _walk_folder(self, folder: str, *, deep: bool, decrypt: bool) -> Parameters:
        request = {
            "Path": folder,
            "Recursive": deep,
            "MaxResults": VALUES_PER_PAGE,
            "WithDecryption": decrypt,
        }
        try:
            return _by_name(self._api.pages("ssm:GetParametersByPath", "Parameters", **request), decrypt)
        except RejectedError as error:
            if not decrypt or error.code not in _CANNOT_DECRYPT:
                raise
        return self._walk_folder(folder, deep=deep, decrypt=False)

    def _joined(self, got: Parameters, listed: Parameters, *, decrypt: bool) -> Parameters:
        """Each parameter that exists, with the description of the same version."""
        joined: Parameters = {}
        lagging = self._join(got, listed, joined)

        def look_again() -> None:
            again = self.values(lagging, decrypt=decrypt)
            lagging[:] = self._join(again, self.described(lagging), joined)
            if lagging:
                raise TransientError(
                    f"{lagging[0]}: SSM's listing lags behind its value, so its owner is unknown. Run again."
                )

        if lagging:
            retry(look_again, attempts=CATCH_UP_ATTEMPTS)
        return joined

    def _join(self, got: Parameters, listed: Parameters, joined: Parameters) -> list[str]:
        """Joins values with descriptions. Returns the names whose description is missing, or is of another version."""
        for name, found in got.items():
            for about in (listed.get(name), self.written.get(name)):
                if about and about.version == found.version:
                    joined[name] = replace(
                        found, description=about.description, key=about.key, is_advanced=about.is_advanced
                    )
                    break
        return sorted(got[name].name for name in got.keys() - joined.keys())

    def _run(self, jobs: Sequence[_Job]) -> None:
        self._pacer.each(lambda job: job[0].update(job[1]()), jobs)

    def _value_jobs(self, into: Parameters, names: Sequence[str], *, decrypt: bool) -> list[_Job]:
        return [(into, partial(self._get, batch, decrypt)) for batch in chunks(names, VALUES_PER_PAGE)]

    def _description_jobs(
        self, into: Parameters, names: Sequence[str], tags: Mapping[str, str] | None = None
    ) -> list[_Job]:
        by_tag: list[Reply] = [
            {"Key": f"tag:{key}", "Values": [value]} if value else {"Key": f"tag:{key}"}
            for key, value in (tags or {}).items()
        ]

        def describe(group: Sequence[str]) -> Parameters:
            filters = [{"Key": "Name", "Option": "Equals", "Values": list(group)}, *by_tag]
            request = {"MaxResults": DESCRIPTIONS_PER_PAGE, "ParameterFilters": filters}
            # A full page can carry a token even when every name has been found.
            pages = self._api.pages("ssm:DescribeParameters", "Parameters", **request)
            return _by_name(islice(pages, len(group)))

        return [(into, partial(describe, group)) for group in chunks(_spellings(names), VALUES_PER_FILTER)]

    def _get(self, names: Sequence[str], decrypt: bool) -> Parameters:
        try:
            return self._get_all(names, decrypt)
        except RejectedError as error:
            if not decrypt or error.code not in _CANNOT_DECRYPT:
                raise
        # One value that may not be decrypted fails the whole batch.
        got = self._get_all(names, decrypt=False)
        for name, found in list(got.items()):
            try:
                if found.is_secure:
                    got |= self._get_all([found.name], decrypt=True)
            except RejectedError as error:
                if error.code not in _CANNOT_DECRYPT:
                    raise
                got[name] = replace(found, unreadable=_why_unreadable(error.code))
        return got

    def _get_all(self, names: Sequence[str], decrypt: bool) -> Parameters:
        reply = self._api.call("ssm:GetParameters", Names=list(names), WithDecryption=decrypt)
        return _by_name(reply.get("Parameters", []), decrypt)


class _Listing:
    """DescribeParameters for some folders. It gives 50 a page, but AWS filters after it has paged the account."""

    def __init__(self, api: AwsApi, folders: Sequence[str], *, deep: bool) -> None:
        self._api = api
        self.folders = folders
        self.deep = deep
        self.found: Parameters = {}
        # A page that is not the last had fewer than GetParametersByPath would have given.
        self.is_sparse = False
        self._token: str | None = None
        self._filters = self._filter_sets()

    def read_page(self) -> None:
        if not self._filters:
            return
        request: Reply = {"ParameterFilters": self._filters[0], "NextToken": self._token}
        page = self._api.page(
            "ssm:DescribeParameters",
            MaxResults=DESCRIPTIONS_PER_PAGE,
            **{key: value for key, value in request.items() if value},
        )
        found = _by_name(page.get("Parameters", []))
        self.found |= found
        self._token = page.get("NextToken")
        if not self._token:
            del self._filters[0]
        elif sum(map(self._is_inside, found)) < VALUES_PER_PAGE:
            self.is_sparse = True

    def read_while_dense(self) -> Parameters:
        while self._filters and not self.is_sparse:
            self.read_page()
        return self.found

    def read_to_the_end(self) -> Parameters:
        while self._filters:
            self.read_page()
        return self.found

    def _is_inside(self, name: str) -> bool:
        return self.deep or (name.rpartition("/")[0] or "/") in self.folders

    def _filter_sets(self) -> list[list[Reply]]:
        if "/" in self.folders:
            return [[]]
        if len(self.folders) == 1:
            return [
                [{"Key": "Path", "Option": "Recursive" if self.deep else "OneLevel", "Values": self.folders}]
            ]
        groups = chunks(shortest_prefixes(f"{folder}/" for folder in self.folders), VALUES_PER_FILTER)
        return [[{"Key": "Name", "Option": "BeginsWith", "Values": list(group)}] for group in groups]


def _spellings(names: Iterable[str]) -> list[str]:
    """The ways in which SSM may spell the names.

    SSM lists a name of one level without its slash, so a filter has both spellings.
    """
    slashed = [with_slash(name) for name in names]
    return [*slashed, *(name[1:] for name in slashed if name.count("/") == 1)]


def _by_name(replies: Iterable[Reply], decrypted: bool = False) -> Parameters:
    return {with_slash(found["Name"]): _parameter(found, decrypted) for found in replies}


def _parameter(found: Reply, decrypted: bool) -> Parameter:
    is_secure = found["Type"] == "SecureString"
    return Parameter(
        name=found["Name"],
        type=found["Type"],
        version=found["Version"],
        modified=found.get("LastModifiedDate"),
        text=found.get("Value") if decrypted or not is_secure else None,
        description=found.get("Description", ""),
        key=found.get("KeyId", "alias/aws/ssm") if is_secure else None,
        is_advanced=found.get("Tier") == "Advanced",
    )


def _why_unreadable(code: str) -> str:
    if code in DENIED:
        return (
            "permission to decrypt it is denied. Allow kms:Decrypt on its key, as the writer's policy does."
        )
    return "its KMS key is disabled or gone. Enable the key, or delete the parameter."
