"""Turns the SDK's errors into outpub's. No message of AWS's is quoted: some repeat the value that was sent."""

import re
from urllib.parse import urlsplit

from botocore import exceptions as sdk

from outpub.model.errors import StoreError, UnreachableError
from outpub.remote.statuses import error_for, is_temporary

DENIED = frozenset({"AccessDenied", "AccessDeniedException"})
_THROTTLED = frozenset(
    {
        "Throttling",
        "ThrottlingException",
        "TooManyRequestsException",
        "RequestLimitExceeded",
        "TooManyUpdates",
    }
)
_INTERNAL = frozenset(
    {"InternalServerError", "InternalServiceError", "RequestTimeout", "IDPCommunicationError"}
)
_DENIED_ACTION = re.compile(r"not authorized to perform: ((?:kms|ssm|secretsmanager):[A-Z][A-Za-z]{1,30})\b")
_EXPIRED = "the AWS credentials have expired. Renew them, for example with `aws sso login`."
_UNKNOWN_KEYS = "AWS does not know these credentials. Check the keys, and that the region is enabled."
NEEDS_MFA = (
    "the profile needs an MFA code (mfa_serial), and there is no terminal to ask on. Export a session's keys "
    "first, as `aws configure export-credentials` does."
)
_BAD_KEY = "the KMS key is missing, disabled or not allowed. Check kms-key and the key's policy."
_REMEDIES = {
    "ExpiredToken": _EXPIRED,
    "ExpiredTokenException": _EXPIRED,
    "InvalidClientTokenId": _UNKNOWN_KEYS,
    "UnrecognizedClientException": _UNKNOWN_KEYS,
    "InvalidSignatureException": "the signature is wrong. Check the secret access key and the clock.",
    "SignatureDoesNotMatch": "the signature is wrong. Check the secret access key and the clock.",
    "InvalidKeyId": _BAD_KEY,
    "EncryptionFailure": _BAD_KEY,
    "DecryptionFailure": _BAD_KEY,
    "ParameterLimitExceeded": "the account is out of parameters. Use tier=advanced or layout=bundle.",
    "ParameterMaxVersionLimitExceeded": "its oldest version has a label. Move the label to a newer one.",
    "ParameterPatternMismatchException": "the value does not match its AllowedPattern. Remove the pattern.",
    "HierarchyTypeMismatchException": "its type cannot be changed in place. Delete it, and run again.",
    "TooManyTagsError": "it would have more than 50 tags. Remove some.",
    "LimitExceededException": "a quota is used up, such as a secret's 100 versions a day. Try again later.",
}


def from_reply(error: sdk.ClientError, action: str, subject: str) -> StoreError:
    """The error for a failed reply. `action` is spelled as in IAM, such as ssm:PutParameter."""
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    detail = error.response.get("Error", {})
    code = str(detail.get("Code"))
    code = code if re.fullmatch(r"[A-Z][A-Za-z.]{1,60}", code) else f"HTTP {status}"
    failed = f"{subject}: {action} failed ({code})"
    # AWS answers 400 to some requests that are worth repeating.
    status = 429 if code in _THROTTLED else 500 if code in _INTERNAL else status
    if not (is_temporary(status) or action.endswith(f":{error.operation_name}")):
        return StoreError(
            f"{subject}: cannot get AWS credentials: {error.operation_name} failed ({code}). "
            "Check the profile or the web identity token, and the role's trust policy."
        )
    remedy = _denial(action, str(detail.get("Message"))) if code in DENIED else _REMEDIES.get(code)
    return error_for(
        status,
        code=code,
        throttled=f"{failed}: AWS is throttling requests. Run again later.",
        temporary=f"{failed}: AWS is unavailable. Run again later.",
        otherwise=f"{failed}: {remedy or 'AWS refused the request. CloudTrail has its reason.'}",
    )


def _denial(action: str, message: str) -> str:
    if action == "sts:AssumeRole":
        return "permission denied. Check the role's ARN, its trust policy and external-id."
    named = _DENIED_ACTION.search(message)
    needed = named[1] if named else "the use of its KMS key" if "KMS" in message else action
    return f"permission denied. Allow {needed}; `outpub policy` prints what each role needs."


def from_sdk(error: Exception, subject: str) -> StoreError:
    """The error for what goes wrong before AWS has answered."""
    details = getattr(error, "kwargs", {})
    host = urlsplit(str(details.get("endpoint_url", ""))).netloc.rpartition("@")[2] or "AWS"
    match error:
        case sdk.SSLError():
            problem = f"the TLS connection to {host} failed. Check endpoint, or set AWS_CA_BUNDLE."
        case sdk.ConnectionError():
            return UnreachableError(f"{subject}: cannot reach {host}. Check region, endpoint and any proxy.")
        case sdk.HTTPClientError() | sdk.IncompleteReadError() | sdk.ChecksumError():
            return UnreachableError(f"{subject}: no reply from {host}. Check endpoint and the network.")
        case sdk.NoCredentialsError() | sdk.PartialCredentialsError():
            problem = (
                "no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "or name a profile with AWS_PROFILE or ?profile=NAME."
            )
        case sdk.NoRegionError() | sdk.InvalidRegionError():
            problem = "no valid AWS region is set. Add ?region=REGION to the URL, or set AWS_REGION."
        case sdk.ProfileNotFound():
            problem = (
                f"there is no AWS profile {details['profile']}. `aws configure list-profiles` lists them."
            )
        case sdk.SSOError() | sdk.TokenRetrievalError():
            problem = "the AWS SSO session has expired or was never started. Run `aws sso login`."
        case sdk.MissingDependencyException():
            problem = (
                "a profile made by `aws login` needs AWS's CRT. Install it with: pip install 'botocore[crt]'"
            )
        case EOFError():
            problem = NEEDS_MFA
        case sdk.CredentialRetrievalError() | OSError():
            problem = "cannot get AWS credentials. Check the profile's credential process or the token file."
        case RuntimeError() if "expired" in str(error):
            problem = _EXPIRED
        case _:
            problem = (
                f"the AWS SDK stopped with {type(error).__name__}. "
                "Check the AWS_ variables, the AWS config files and endpoint."
            )
    return StoreError(f"{subject}: {problem}")
