import pytest

from diversity.differences import picks


def differ(prompt, a, b):
    task = picks.read_task(prompt)
    return picks.differ(picks.read_pick(a, task), picks.read_pick(b, task))


@pytest.mark.parametrize(
    ("prompt", "a", "b"),
    [
        ("A card?", "Get the **GeForce RTX 4070**.", "Get the **GeForce RTX 4060**."),
        ("A novel?", "Try *Beloved*, which is short.", "Try *Emma*, which is short."),
        (
            "オーストラリアの首都は？",
            "オーストラリアの首都はキャンベラです。",
            "首都はシドニーです。",
        ),
        ("Столица Австралии?", "Столица Австралии это Канберра.", "Это Сидней."),
    ],
)
def test_each_picks_what_the_other_does_not(prompt, a, b):
    assert differ(prompt, a, b)
    assert differ(prompt, b, a)


@pytest.mark.parametrize(
    ("prompt", "a", "b"),
    [
        ("A card?", "Get the **RTX 4070**.", "Get the **Nvidia GeForce RTX 4070**."),
        ("Who wrote it?", "It was Chinua Achebe.", "*Things Fall Apart* is by Chinua Achebe."),
        ("How?", "**Summary:** add an index.", "**Answer:** add an index."),
        ("How?", "It is *really* slow.", "It is *very* slow."),
        ("What now?", "Retry. It usually works.", "Repeat it. That usually works."),
        ("首都は？", "フランスの首都はパリです。", "パリが首都です。"),
    ],
)
def test_headings_stress_and_fuller_names_are_no_other_pick(prompt, a, b):
    assert not differ(prompt, a, b)
