"""The texts are model-written."""

import pytest

from diversity.differences.swaps import short_texts_apart


@pytest.mark.parametrize(
    "texts",
    [
        ("Enable the cache.", "Disable the cache."),
        ("Turn the heating on before you leave.", "Turn the heating off before you leave."),
        ("We should raise the price.", "We should lower the price."),
        ("The dog bit the man.", "The man bit the dog."),
        ("Ann Lee owes Bo Chen ten pounds.", "Bo Chen owes Ann Lee ten pounds."),
        ("Jo is a knight, and Al is a knave.", "Jo is a knave, and Al is a knight."),
        ("Jo is a knight, and Al is a knave.", "Al is a knight, and Jo is a knave."),
        ("Move the data from Oslo to Rome.", "Move the data from Rome to Oslo."),
    ],
)
def test_another_word_or_exchanged_roles_make_another_answer(texts):
    assert short_texts_apart(texts) == short_texts_apart(texts[::-1]) == {(0, 1)}


@pytest.mark.parametrize(
    "texts",
    [
        ("The migration is safe.", "The migartion is safe."),
        ("Paint it a warm colour.", "Paint it a warm color."),
        ("Meet at the café.", "Meet in the cafe."),
        ("Bring cats and dogs.", "Bring dogs and cats."),
        ("Use red, green and blue.", "Use blue, green and red."),
        ("Jo is a knight and Al is a knave.", "Al is a knave and Jo is a knight."),
        ("You should always test it.", "You always should test it."),
        ("Sort the list first. Done!", "Sort the list first. Easy!"),
        ("It takes two days.", "It takes 2 days."),
    ],
)
def test_a_spelling_or_another_order_does_not(texts):
    assert short_texts_apart(texts) == set()
