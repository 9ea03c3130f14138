"""What SSM does and moto does not. "Model" is the SSM API model in botocore, with its documentation."""

import base64
import hashlib
import re

from tests.fakes.aws_call import Refusal, refuse_if


def put_parameter(call):
    body = call.body
    name, value, secure = body["Name"], body["Value"], body.get("Type") == "SecureString"
    call.require(call.action, _arn(call, name))
    if body.get("Tags"):
        call.require("ssm:AddTagsToResource", _arn(call, name))
    call.check_tags()
    # Model: PutParameter's Name.
    refuse_if(not re.fullmatch(r"[\w.-]+|(/[\w.-]+)+", name, re.ASCII), "Parameter name: not valid")
    refuse_if(name.count("/") > 15, "too many levels", "HierarchyLevelLimitExceededException")
    refuse_if(len(_arn(call, name)) > 1011, "the ARN is too long")
    # Model: ParameterDescription, and PutParameter's Value. AWS repeats the value here.
    refuse_if(len(body.get("Description", "")) > 1024, "the description is too long")
    refuse_if(
        re.search(r"\{\{.*\}\}", value, re.DOTALL), f"Parameter value can't nest another parameter: {value}"
    )
    # https://github.com/hashicorp/terraform-provider-aws/issues/9843
    refuse_if("KeyId" in body and not secure, "KeyId is required for SecureString type parameter only.")

    # Model: PutParameter's Tier. An advanced parameter never goes back.
    old = _described(call, name) if body.get("Overwrite") else {}
    was_advanced, size = old.get("Tier") == "Advanced", len(value.encode() if secure else value)
    refuse_if(
        was_advanced and body.get("Tier") == "Standard", "This parameter uses the advanced-parameter tier."
    )
    if body.get("Tier") == "Intelligent-Tiering":
        body["Tier"] = "Advanced" if was_advanced or size > 4096 else "Standard"
    advanced = was_advanced or body.get("Tier") == "Advanced"
    refuse_if(size > (8192 if advanced else 4096), "the value is too long for its tier")
    if secure:
        # "How AWS Systems Manager Parameter Store uses AWS KMS", KMS Developer Guide.
        key = body.get("KeyId", old.get("KeyId", "alias/aws/ssm"))
        call.require_key("kms:GenerateDataKey" if advanced else "kms:Encrypt", key, "InvalidKeyId")
    return call.send()


def get_parameters(call):
    for name in call.body.get("Names") or [call.body["Name"]]:
        call.require(call.action, _arn(call, name.split(":")[0]))
    return _with_values(call)


def _with_values(call):
    # moto shows the key and the plain text where it should show cipher text.
    decrypt = call.body.get("WithDecryption")
    reply = call.ask(call.action, **call.body | {"WithDecryption": False})
    for found in reply["Parameters"] if "Parameters" in reply else [reply["Parameter"]]:
        if found["Type"] != "SecureString":
            continue
        key, text = re.fullmatch(
            r"kms:((?:arn:(?:[^:]*:){4})?[^:]+):(.*)", found["Value"], re.DOTALL
        ).groups()
        if decrypt:
            context = {"kms:EncryptionContext:PARAMETER_ARN": _arn(call, found["Name"])}
            call.require_key("kms:Decrypt", key, "InvalidKeyId", context)
        found["Value"] = (
            text if decrypt else base64.b64encode(hashlib.sha512(text.encode()).digest()).decode()
        )
    return reply


def describe_parameters(call):
    """Model: MaxResults is at most 50, and ParameterMetadata has no value. moto always gives 10 a page."""
    size = call.body.get("MaxResults", 10)
    refuse_if(size > 50, "MaxResults is at most 50")
    start = int(call.body.get("NextToken", 0))
    listed, token = [], str(start)
    while token and len(listed) < size:
        page = call.ask(call.action, **call.body | {"NextToken": token})
        listed += page["Parameters"]
        token = page.get("NextToken")
    for found in listed:
        if found["Type"] != "SecureString":
            found.pop("KeyId", None)
    more = {"NextToken": str(start + size)} if token or len(listed) > size else {}
    return {"Parameters": listed[:size], **more}


def get_parameters_by_path(call):
    """Model: GetParametersByPath's ParameterFilters."""
    call.require(call.action, _arn(call, call.body["Path"]))
    if any(f["Key"].startswith("tag:") for f in call.body.get("ParameterFilters", [])):
        raise Refusal("InvalidFilterKey", "tag filters are not supported")
    return _with_values(call)


def delete_parameters(call):
    """Model: ParameterNameList."""
    refuse_if(len(call.body["Names"]) > 10, "at most 10 names")
    for name in call.body["Names"]:
        call.require(call.action, _arn(call, name))
    return call.send()


def add_tags(call):
    call.require(call.action, _arn(call, call.body["ResourceId"]))
    call.check_tags()
    return call.send()


def _arn(call, name):
    return call.arn(f"parameter/{name.removeprefix('/')}")


def _described(call, name):
    filters = [{"Key": "Name", "Values": [name]}]
    return next(iter(call.ask("ssm:DescribeParameters", ParameterFilters=filters)["Parameters"]), {})


RULES = {
    "ssm:PutParameter": put_parameter,
    "ssm:GetParameter": get_parameters,
    "ssm:GetParameters": get_parameters,
    "ssm:GetParametersByPath": get_parameters_by_path,
    "ssm:DescribeParameters": describe_parameters,
    "ssm:DeleteParameters": delete_parameters,
    "ssm:AddTagsToResource": add_tags,
}
