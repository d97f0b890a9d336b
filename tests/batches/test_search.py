from dashboard.batches.search import words


def test_no_word_of_a_long_text_is_lost_or_cut():
    expected = [f"w{number}" for number in range(100_000)] + ["été"]
    assert words(" ".join(expected).upper()) == set(expected)
