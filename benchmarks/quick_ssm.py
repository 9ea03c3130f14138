"""A fake of SSM that answers from memory. moto spends more time on a request than outpub does."""

import threading

from tests.fakes.aws import action_of, error_reply
from tests.lab.front import Reply, Request

ACCOUNT = "123456789012"
_IDENTITY = f"<R><GetCallerIdentityResult><Account>{ACCOUNT}</Account></GetCallerIdentityResult></R>"


class QuickSsm:
    """Only what outpub and `aws_ssm_parameter` ask. Pages have AWS's sizes, and a listing by path scans the account."""

    def __init__(self) -> None:
        self.parameters: dict[str, dict] = {}
        self._lock = threading.Lock()

    def crowd(self, count: int) -> None:
        for number in range(count):
            self.put_parameter({"Name": f"/other/{number}", "Value": "x", "Type": "String"})

    def __call__(self, request: Request) -> Reply:
        service, _, action = action_of(request).partition(":")
        if service == "sts":
            return Reply(200, _IDENTITY.encode())
        answers = {
            "PutParameter": self.put_parameter,
            "GetParameter": self.get_parameter,
            "GetParameters": self.get_parameters,
            "GetParametersByPath": self.get_parameters_by_path,
            "DescribeParameters": self.describe_parameters,
            "ListTagsForResource": lambda _: {"TagList": []},
        }
        with self._lock:
            answer = answers[action](request.json)
        return answer if isinstance(answer, Reply) else Reply(200, answer)

    def put_parameter(self, body: dict) -> dict | Reply:
        name = body["Name"]
        if name in self.parameters and not body.get("Overwrite"):
            return error_reply("ParameterAlreadyExists")
        version = self.parameters.get(name, {}).get("Version", 0) + 1
        given = {key: body[key] for key in ("Name", "Value", "Type", "Description") if key in body}
        arn = f"arn:aws:ssm:eu-west-1:{ACCOUNT}:parameter{name}"
        key = {"KeyId": "alias/aws/ssm"} if body["Type"] == "SecureString" else {}
        self.parameters[name] = (
            given | key | {"Version": version, "ARN": arn, "Tier": "Standard", "DataType": "text"}
        )
        return {"Version": version, "Tier": "Standard"}

    def get_parameter(self, body: dict) -> dict | Reply:
        found = self.parameters.get(body["Name"])
        return {"Parameter": found} if found else error_reply("ParameterNotFound")

    def get_parameters(self, body: dict) -> dict:
        return {"Parameters": [self.parameters[name] for name in body["Names"] if name in self.parameters]}

    def get_parameters_by_path(self, body: dict) -> dict:
        return self._page([name for name in self.parameters if name.startswith(f"{body['Path']}/")], body, 10)

    def describe_parameters(self, body: dict) -> dict:
        (wanted,) = body["ParameterFilters"]
        if wanted.get("Option", "Equals") == "Equals":
            return self._page([name for name in wanted["Values"] if name in self.parameters], body, 50)
        page = self._page(list(self.parameters), body, 50)
        return page | {
            "Parameters": [p for p in page["Parameters"] if p["Name"].startswith(tuple(wanted["Values"]))]
        }

    def _page(self, names: list[str], body: dict, size: int) -> dict:
        start = int(body.get("NextToken", 0))
        more = {"NextToken": str(start + size)} if len(names) > start + size else {}
        return {"Parameters": [self.parameters[name] for name in names[start : start + size]], **more}
