from precompact.testing import temporary_client


def test_a_temporary_client_leaves_nothing_in_the_configured_payload_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_PAYLOAD_URL", str(tmp_path))
    message = {"role": "user", "content": "A long log. " * 10_000}
    with temporary_client() as pc:
        chat = pc.conversation("c")
        assert chat.recall(chat.append(message).pointers[0]) == message
    assert not list(tmp_path.iterdir())
