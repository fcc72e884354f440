import msgspec
import pytest

from precompact_policies.notes import Revision
from precompact_policies.summary import extracted_notes, redact, revise
from tests.policies.summary.script import Script

BODY = "Zq8xLm3Vt7Rb2Nw9Kd4Hs6Yc1Pf5Gj0A"
CREDENTIALS = [
    f"sk-proj-{BODY}",
    f"ghp_{BODY}",
    f"Authorization: Bearer {BODY}",
    f"export STRIPE_API_KEY={BODY}",
    f"aws_secret_access_key = {BODY}",
    f'{{"client_secret": "{BODY}"}}',
    f'{{\\"access_token\\": \\"{BODY}\\"}}',
    f"postgres://admin:{BODY}@db.example.com/app",
    f"https://example.com/file?token={BODY}&page=2",
    f"my password is {BODY}",
    f"密码：{BODY}",
    f"mysql --password {BODY}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.{BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("text", CREDENTIALS, ids=range(len(CREDENTIALS)))
def test_a_credential_enters_no_part_of_memory(text):
    script = Script(goal=f"Log in with {text}")
    script.user(f"I prefer this one, {text}")
    script.tool("bash", {"command": f"run\n{text}"}, text)
    script.tool("get", {"note": text}, {"id": "U-1001", "note": f"first line\n{text}"})
    script.agent(f"We decided to log in with {text}")
    revise(script.fold(), Revision(added=tuple(extracted_notes(script.entries))), script.trigger)
    assert BODY.lower().encode() not in msgspec.msgpack.encode(script.memory).lower()


def test_a_credential_is_known_by_its_field():
    script = Script()
    script.tool(
        "login", {"user": "ana_1", "password": "tulip"}, "user_id,api_key\nU-101,k3y4u5er9\nU-102,k3y4u5er8"
    )
    text = script.text()
    assert "U-101" in text and "tulip" not in text and "k3y4u5er" not in text


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "key: 3f2b8c1e-9d4a-4c7b-8e21-5a6f0d9c1b34",
        f"next_page_token={BODY}",
        "max_tokens=4096, token = tokens[0], password = get_password(user)",
        "The password is wrong, see task-management-system-2024.",
        "PWD=/home/ana/project",
    ],
)
def test_ordinary_ids_and_code_survive(text):
    assert redact(text) == text
