from precompact_policies.summary.values import values_in


def test_an_escape_in_a_string_literal_is_no_part_of_the_next_word():
    found = values_in(r'print("\nTesting\tuser_id", r"C:\temp\new_file.txt")')
    assert set(found) == {"user_id", r"C:\temp\new_file.txt"}


def test_colour_codes_closing_tags_and_methods_leave_no_fragments():
    found = values_in(r'<user_note>"\x1b[38;5;68mSample"</user_note> load().toList')
    assert set(found) == {"user_note", "toList"}
