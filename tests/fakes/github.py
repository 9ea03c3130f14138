"""GitHub's comments on pull request 7 of acme/shop: https://docs.github.com/en/rest/issues/comments"""

from tests.lab.front import Reply
from tests.lab.product import CANARY

BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Comments:
    def __init__(self):
        self.all = []
        self.is_read_only = False  # as the token of a fork's job is

    def add(self, body, user=BOT):
        self.all.append({"id": len(self.all) + 1, "body": body, "user": user})
        return self.all[-1]

    def __call__(self, request):
        if request.headers["Authorization"] != f"Bearer {CANARY}":
            return Reply(401, {"message": "Bad credentials"})
        if request.path == "/user" or (self.is_read_only and request.method != "GET"):
            return Reply(403, {"message": "Resource not accessible by integration"})
        match request.method, request.path.removeprefix("/repos/acme/shop/issues/").split("/"):
            case "GET", ["7", "comments"]:
                size, page = int(request.query["per_page"]), int(request.query["page"])
                return Reply(200, self.all[size * (page - 1) : size * page])
            case "POST", ["7", "comments"]:
                return Reply(201, self.add(request.json["body"]))
            case "PATCH", ["comments", number]:
                self.all[int(number) - 1].update(request.json)
                return Reply(200, self.all[int(number) - 1])
        return Reply(404, {"message": "Not Found"})
