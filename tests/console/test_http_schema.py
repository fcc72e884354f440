"""Schemathesis, seeded, against a real server."""

import os
import subprocess
import sys

from tests.support.api_server import ApiServer
from tests.support.dialogue import REQUEST, tool_turns

# Random ids would meet nothing but 404s, so most requests go to a conversation that has swapped.
HOOKS = """
import zlib
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    named = isinstance(case.body, dict) and isinstance(case.body.get("conversation"), str)
    if named and case.path != "/v1/delete" and zlib.crc32(ascii(case.body).encode()) % 4:
        case.body["conversation"] = "known"
"""


def test_no_request_gets_a_5xx_or_an_answer_off_the_schema(sqlite_url, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    with ApiServer(sqlite_url) as api:
        api.call("context", "parent", settings={"budget": {"window": 4_000}}, messages=[REQUEST])
        api.call("handoff", "parent", to="helper", id="known")
        api.call("context", "known", messages=tool_turns(40))
        operations = len(api.request("GET", "/openapi.json").body["paths"])
        checks = (
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        )
        options = f"--checks {checks} --phases fuzzing --seed 7 --generation-database none"
        examples = os.environ.get("SCHEMA_EXAMPLES", "15")
        result = subprocess.run(
            [
                sys.executable,
                "-m",
                "schemathesis.cli",
                "run",
                f"{api.url}/openapi.json",
                "-n",
                examples,
                *options.split(),
            ],
            cwd=tmp_path,
            env={**os.environ, "SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"Tested: {operations}" in result.stdout
