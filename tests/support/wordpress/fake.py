"""The posts API in memory. The tests that use it also run against the real one, which keeps it honest."""

import re
from datetime import UTC, datetime
from itertools import count

import aiohttp

_QUERY = {"rest_route", "context", "_fields", "status", "per_page", "offset", "orderby", "order", "search"}
_TEXTS = ("title", "content", "excerpt")
_ACTIONS = {"editor": ["publish", "unfiltered-html"], "author": ["publish"], "contributor": []}


class FakeWordPress:
    def __init__(self):
        self.passwords = {user: f"abcd EFGH 1234 {user}" for user in _ACTIONS}
        self._posts, self._ids = {}, count(1)

    async def answer(self, method, query, login, fields):
        """The status, the body and the X-WP-Total header."""
        return (*self._answer(method, query, login, fields), None)[:3]

    def _answer(self, method, query, login, fields):
        assert query.keys() <= _QUERY and int(query.get("per_page", 1)) <= 100
        users = {aiohttp.encode_basic_auth(*pair): pair[0] for pair in self.passwords.items()}
        if not (user := users.get(login)):
            return 401, {"code": "incorrect_password", "message": "The password is invalid."}
        if query["rest_route"] == "/wp/v2/users/me":
            return 200, {"capabilities": {"edit_posts": True}}
        kind, post_id = re.fullmatch(r"/wp/v2/(posts|pages)(?:/(\d+))?", query["rest_route"]).groups()
        if method == "GET" and not post_id:
            return self._listed(kind, query, user)
        if post_id:
            post = self._posts.get(int(post_id))
            if not post or post["kind"] != kind:
                return 404, {"code": "rest_post_invalid_id", "message": "Invalid post ID."}
        else:
            post = {"id": next(self._ids), "kind": kind, "author": user, "status": "draft", "date_gmt": None}
            post |= dict.fromkeys((*_TEXTS, "slug", "password"), "")
        if user not in ("editor", post["author"]):
            return 403, {"code": "rest_forbidden_context", "message": "Sorry, you are not allowed to edit."}
        if method == "POST":
            self._save(post, fields, user)
        return 200, _shown(post, user, query)

    def _listed(self, kind, query, user):
        if kind == "pages" and user != "editor":
            cause = {"code": "rest_forbidden_status", "data": {"status": 403}}
            return 400, {"code": "rest_invalid_param", "data": {"details": {"status": cause}}}
        posts = [
            post
            for post in self._posts.values()
            if post["kind"] == kind
            and post["status"] in query.get("status", "publish").split(",")
            and query.get("search", "").lower() in (post["title"] + post["content"]).lower()
        ]
        ordered = posts if query.get("order") == "asc" else posts[::-1]
        page = ordered[int(query.get("offset", 0)) :][: int(query.get("per_page", 10))]
        shown = [_shown(post, user, query) for post in page if user in ("editor", post["author"])]
        return 200, shown, str(len(posts))

    def _save(self, post, fields, user):
        assert fields.keys() <= {*_TEXTS, "slug", "status", "date_gmt", "password"}
        now = f"{datetime.now(UTC):%FT%T}"
        post |= fields | {"modified_gmt": now}
        if post["status"] in ("publish", "future"):
            assert "publish" in _ACTIONS[user]
            post["date_gmt"] = post["date_gmt"] or now
            post["status"] = "future" if post["date_gmt"] > now else "publish"
        self._posts.pop(post["id"], None)
        self._posts[post["id"]] = post


def _shown(post, user, query):
    body = post | {name: {"raw": post[name]} for name in _TEXTS}
    body |= {
        "link": f"http://blog.test/?p={post['id']}",
        "date_gmt": post["date_gmt"] or post["modified_gmt"],
        "permalink_template": "http://blog.test/%postname%/",
        "generated_slug": re.sub(r"\W+", "-", post["title"].lower()),
        "_links": {f"wp:action-{action}": [] for action in _ACTIONS[user]},
    }
    wanted = [name.partition(".")[0] for name in query.get("_fields", ",".join(body)).split(",")]
    return {name: body[name] for name in wanted}
