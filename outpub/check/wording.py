"""The words for each reason: what is wrong, and what to do."""

from outpub.estate.findings import Cause, Finding, Reason
from outpub.estate.graph import objects_of
from outpub.estate.origins import Doubt
from outpub.model.links import Loss

_KEEP_FIELD = "Keep the field until the reader no longer needs it."
_READER_FIRST = "Change the reader first, or have Terraform forget the entry instead of destroying it."
_NAME_OR_ELSEWHERE = "Correct the name or, if something else makes it, list it under elsewhere."
# In each, {change} is "the plan" or "the change". The other names are a Reason's, or are explained in `words`.
_WORDS: dict[Cause, tuple[str, str]] = {
    Cause.NAME_HOLDS_VARIABLE: ("its name still holds a variable.", ""),
    Cause.FINDS_BY_TAGS: ("it finds entries by their tags.", ""),
    Cause.FIELDS_UNKNOWN: ("the fields of {subject} cannot be told.", ""),
    Cause.KEYS_UNKNOWN: ("whether {subject} gives the {part} {key} cannot be told.", ""),
    Cause.WRITER_UNNAMED: ("Terraform adds entries whose names are known only after apply.", ""),
    Cause.WRITER_IS_PATTERN: ("Terraform writes {other}, which may be {subject}.", ""),
    Cause.WRITERS_UNSEEN: ("no writer of {subject} was seen, but not all could be read.", ""),
    Cause.SOURCE_UNREAD: ("its source could not be read.", ""),
    Cause.NO_FIELD: ("{subject} has no field {key}.{meant}", "Correct the reader, or add the field."),
    Cause.TEXT_HAS_NO_FIELD: (
        "{subject} is not a JSON object, so it has no field {key}.",
        "Read the whole value, or write it as JSON.",
    ),
    Cause.NOTHING_TO_EXTRACT: (
        "{subject} is not a JSON object, so there is nothing to extract.",
        "Read it under data, or write it as JSON.",
    ),
    Cause.NOT_BASE64: (
        "it decodes {subject} as Base64, which that is not.",
        "Remove decodingStrategy, or encode the value.",
    ),
    Cause.NO_VALUE: ("{subject} exists, but has no value.", "Put a value in it."),
    Cause.STORE_LACKS: (
        "{other} has no entry {subject}, and no state writes it.",
        "Create it, or correct the name.",
    ),
    Cause.EXPECTED: (
        "{subject} is expected from Terraform, and no state writes it.",
        "Correct the name, or give check the state that writes it.",
    ),
    Cause.IMPOSSIBLE_NAME: ("nothing in {other} can have the name {subject}.", "Correct the name."),
    Cause.IMPOSSIBLE_VERSION: (
        "it asks for the version {key} of {subject}, and {other} does not name versions that way.",
        "Leave the version out, to get the newest.",
    ),
    Cause.FIND_BY_PATH_ALONE: (
        "in this store, ESO refuses a find that has only a path.",
        "Add name: {{regexp: .*}}.",
    ),
    Cause.STORE_REFUSES_NAMESPACE: (
        "the conditions of the ClusterSecretStore {subject} leave out the namespace {other}.",
        "Add the namespace to them, or use another store.",
    ),
    Cause.STORE_OF_OTHER_KIND: (
        "it asks for the {key} {subject}, and there is only a {other} of that name.",
        "Set the kind of its secretStoreRef to {other}.",
    ),
    Cause.ILLEGAL_KEY: (
        "its rewrite of {subject} leaves a key that no Secret can have.",
        "Rewrite every character but letters, digits, -, _ and dots.",
    ),
    Cause.OUTPUT_LACKING: ("{other}", "Correct the reference, or keep the output as it was."),
    Cause.TEMPLATE_LACKS_KEY: (
        "its template for {subject} uses {key}, which it does not fetch.{meant}",
        "Correct the template, or fetch that key.",
    ),
    Cause.NO_KEY: (
        "{reader} needs the {part} {key}, which {subject} does not give {object}.{meant}",
        "Correct the {part}, or add it at {maker_at}.",
    ),
    Cause.NO_VARIABLE: (
        "{reader} uses the variable {key}, which none of its Kustomization's sources gives.{meant}",
        "Correct the name, add the variable, or write $${{...}} for the text itself.",
    ),
    Cause.NOT_SUBSTITUTED: (
        "{reader} uses the variable {key}, and its Kustomization fills in none, so the text stays as it is.",
        "Give that Kustomization a postBuild with the variable's source.",
    ),
    Cause.NO_LABEL: (
        "{subject} does not give {object} the label {key}: {other}, so Argo CD does not see it.",
        "Add the label at {maker_at}.",
    ),
    Cause.ENTRY_REMOVED: ("{change} removes {subject}.", _READER_FIRST),
    Cause.OUTPUT_REMOVED: (
        "{change} removes {other}, which fills {subject}.",
        "Change the reader first, or keep the output.",
    ),
    Cause.ENTRY_RENAMED: (
        "{change} renames {subject} to {other}.",
        "Add the new entry beside the old one, move the reader, and remove the old one afterwards.",
    ),
    Cause.ENTRY_MOVED: (
        "{change} moves {subject} to another region or account.",
        "Add the new entry beside the old one, move the reader, and remove the old one afterwards.",
    ),
    Cause.RENAMED_TO_UNKNOWN: (
        "{change} replaces {subject} by an entry whose name is known only after apply.",
        "Check that it is the same name.",
    ),
    Cause.REMOVED_IN_ONE_PLACE: (
        "{change} removes {subject}, and {other} writes that name elsewhere. Which of the two is read cannot be told.",
        "Add the reader's SecretStore to the readers.",
    ),
    Cause.MAY_MEAN_REMOVED: (
        "{change} takes away {subject}, which {other} may mean.",
        "Check that the reader means another entry.",
    ),
    Cause.FIELD_REMOVED: ("{change} removes the field {key} from {subject}.{added}", _KEEP_FIELD),
    Cause.FIELD_TAKEN_FROM_WORKLOAD: (
        "{change} removes {fields} from {subject}, so its workloads lose {lost}.{added}",
        _KEEP_FIELD,
    ),
    Cause.KEY_TAKEN_FROM_WORKLOAD: (
        "after {change}, {subject} no longer gives {keys}, so {reader} loses {lost}.",
        "Keep it until the workload no longer needs it.",
    ),
    Cause.OBJECT_REMOVED: (
        "after {change}, nothing makes the {subject}, which {reader} needs. {other} made it{now_makes}.",
        "Change the reader too, or keep the {subject}.",
    ),
    Cause.KEY_REMOVED: (
        "{change} removes the {part} {key} from {subject}, and {reader} needs it.{added}",
        "Change the reader first, or keep the {part}.",
    ),
    Cause.KEYS_NO_LONGER_KNOWN: (
        "after {change}, the {part}s of {subject} cannot be told, and {reader} needs {key}.",
        "",
    ),
    Cause.STORE_GONE: (
        "after {change}, {reader} needs the {subject}, which nothing here makes. It used the {other}.",
        _NAME_OR_ELSEWHERE,
    ),
    Cause.REPOINTED: (
        "{change} points {reader} at {subject}, which nothing here makes. It read {other} before.{meant}",
        _NAME_OR_ELSEWHERE,
    ),
    Cause.OTHER_KEY: (
        "{reader} now reads {key} in place of {other}, and whether {subject} has it cannot be told.",
        "Check that it is there.",
    ),
    Cause.OTHER_HOME: (
        "after {change}, {reader} reads {subject} in another store, region or account.",
        "Check that it is there.",
    ),
    Cause.NO_LONGER_MENTIONED: (
        "{change} no longer gives the name {subject} to a Terraform module that is not here.",
        "Check whether that module makes it, or run `terraform get` to have it read.",
    ),
    Cause.NEW_AND_UNMET: (
        "{reader} now needs {subject}, which nothing here makes.{meant}",
        _NAME_OR_ELSEWHERE,
    ),
}
_LOSSES = {
    Loss.REPLACED: (
        "{change} replaces {subject}, whose value is not Terraform's and is lost.",
        "Keep the resource, or copy the value first.",
    ),
    Loss.STAND_IN: (
        "{change} puts a stand-in over the value of {subject}.",
        "Add the value's argument to lifecycle.ignore_changes.",
    ),
    Loss.NO_VERSION: (
        "{change} destroys or disables the version of {subject} that is read.",
        "Keep the version, or add another first.",
    ),
    Loss.DELETED_LAST: (
        "{change} deletes an older object of the name {subject}, and with it the entry that it keeps.",
        "Remove create_before_destroy, or let go of the older object with terraform state rm.",
    ),
}
_DOUBTS = {
    Doubt.DEFAULT_VALUES: "Its chart was rendered without all its values, so this is not certain.",
    Doubt.NOT_RENDERED: "It was read without being rendered, so this is not certain.",
    Doubt.GUESSED: "Only the name of a key in a chart's values suggests this.",
    Doubt.MENTIONED: "Its kind is not known, so it may not read the entry.",
    Doubt.OVERRIDABLE: "A variable's default may be overridden, so this is not certain.",
    Doubt.UNREACHED: "No deployer or kustomization reaches it, so it may not be deployed.",
    Doubt.MAY_NOT_EXIST: "Whether the two meet cannot be told.",
    Doubt.VARIABLE: "A name holds a variable, so this is not certain.",
    Doubt.MOVED_IN_STATE: "Its resource has a new address, and no moved block says so.",
    Doubt.NAME_HIDDEN: "Its block now has names that cannot be told, and this may be one.",
    Doubt.MAY_BE_TEXT: "That may be meant, as in a script.",
}


def words(finding: Finding, change: str = "the plan") -> tuple[str | None, str | None]:
    """The problem and the remedy."""
    reason, need = finding.reason, finding.need
    if reason is None:
        return None, None
    if reason.flaw:
        problem, remedy = reason.flaw.problem, reason.flaw.remedy
    else:
        texts = _LOSSES[reason.loss] if reason.loss else _WORDS[reason.cause]
        problem, remedy = (text.format(change=change, **_names(finding, reason)) for text in texts)
    problem = " ".join(filter(None, [problem, need.consequence, reason.doubt and _DOUBTS[reason.doubt]]))
    return problem, remedy or (
        "Check that it stays, or check again after apply." if finding.is_at_risk else None
    )


def _names(finding: Finding, reason: Reason) -> dict[str, str]:
    via, key = finding.via, reason.key
    made = objects_of(via)[:1] if via else []
    several = f"{reason.count:,} field{'s' * (reason.count != 1)}"
    return {
        "subject": reason.subject,
        "key": key,
        "other": reason.other,
        "reader": str(finding.need.origin),
        "part": finding.need.part.value,
        "object": f"the {made[0]}" if made else "its object",
        "maker_at": str(via.origin.location) if via else "its source",
        "meant": f" Did you mean {reason.like}?" if reason.like else "",
        "added": f" It adds {reason.like}." if reason.like else "",
        "now_makes": f", and now makes {reason.like}" if reason.like else "",
        "fields": f"the field {key}" if key else several,
        "keys": f"the key {key}" if key else several.replace("field", "key"),
        "lost": f"the variable or file {key}" if key else "as many variables or files",
    }
