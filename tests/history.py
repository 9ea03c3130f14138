"""A Git repository for tests of `check --base`. A library makes it, so no process starts."""

from dulwich import porcelain


def write(outpub, files):
    """A file whose text is None is deleted."""
    for name, text in files.items():
        if text is None:
            (outpub.folder / name).unlink()
        else:
            outpub.write(name, text)


def commit(outpub, files):
    write(outpub, files)
    if not (outpub.folder / ".git").exists():
        porcelain.init(outpub.folder).close()
    porcelain.add(outpub.folder)
    author = b"Test <test@example.com>"
    return porcelain.commit(outpub.folder, "Change", author=author, committer=author, no_verify=True).decode()


def change(outpub, before, after, *flags):
    """The JSON report on a change that is not yet committed. `after` holds the files that differ."""
    commit(outpub, before)
    write(outpub, after)
    result = outpub("check", "--base", "HEAD", "--format", "json", *flags, code=None)
    assert result.code == (3 if result.json["summary"]["breaks"] else 1 if result.json["errors"] else 0)
    return result.json


def outcome(report):
    """What the change does, as a sorted list of words with none twice."""
    words = {"error"} if report["errors"] else set()
    for link in report["links"]:
        if link["may_break"]:
            words.add("may be broken")
        elif link["verdict"] == "broken":
            words.add("broken" if link["by_plan"] else "older")
    return sorted(words)
