import pytest


@pytest.mark.parametrize(
    "arguments", ["[" * 100_000, '{"offset": ' + "9" * 5_000 + "}"], ids=["deep", "long"]
)
def test_a_model_that_repeats_itself_in_its_arguments_gets_an_error_to_read(pc, arguments):
    assert "must be a JSON object" in pc.conversation("c").run_tool("recall_message", arguments)
