"""A real `precompact serve` on a free port."""

import http.client
import json
import os
import re
import subprocess
import sys
from typing import Any, NamedTuple


class Answer(NamedTuple):
    status: int
    body: Any
    headers: http.client.HTTPMessage


class ApiServer:
    """Settings are keywords: `ApiServer(url, token="t")`."""

    def __init__(self, url, **settings):
        self.token = settings.get("token")
        variables = {
            f"PRECOMPACT_{key.upper()}": str(value) for key, value in {"url": url, **settings}.items()
        }
        self.process = subprocess.Popen(
            [sys.executable, "-m", "precompact_console", "serve", "--port", "0"],
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        found = (
            re.search(r"inspector is at (http://127\.0\.0\.1:(\d+))", line) for line in self.process.stdout
        )
        self.url, port = next(filter(None, found)).groups()
        self.port = int(port)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def request(self, method, path, body=None, headers=None):
        """A header that is None is left out."""
        usual = {"Content-Type": "application/json", "Authorization": self.token and f"Bearer {self.token}"}
        connection = self.connect()
        try:
            sent = {name: value for name, value in {**usual, **(headers or {})}.items() if value}
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            data, is_json = response.read(), response.headers["Content-Type"] == "application/json"
            return Answer(response.status, json.loads(data) if is_json else data.decode(), response.headers)
        finally:
            connection.close()

    def post(self, operation, conversation, **fields):
        path = operation if operation.startswith("/") else f"/v1/{operation}"
        return self.request("POST", path, json.dumps({"conversation": conversation, **fields}))

    def call(self, operation, conversation, **fields):
        answer = self.post(operation, conversation, **fields)
        assert answer.status == 200, answer.body
        return answer.body
