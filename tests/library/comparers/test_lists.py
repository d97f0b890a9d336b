"""The lists are model-written."""

import pytest

from diversity.comparers.lists import distinct_items

ASKED = "Brainstorm uses for a brick."


def counted(prompt, texts):
    items = distinct_items(prompt, texts)
    return items and {item.text: item.given_by for item in items}


def test_an_item_is_the_same_under_another_number_title_style_or_explanation():
    texts = [
        "Sure!\n1. **Doorstop**: holds a door.\n   - Wrap it.\n2. Garden border\n3. Paperweight",
        "- Garden borders\n- Doorstop - heavy enough for any wind\n- Use it as a bookend",
        "51) A paperweight.\n52) Garden sculpture\n53) **Doorstop (indoors):** cheap",
    ]
    assert counted(ASKED, texts) == {
        "Doorstop": [0, 1, 2],
        "Garden border": [0, 1],
        "Paperweight": [0, 2],
        "Use it as a bookend": [1],
        "Garden sculpture": [2],
    }


def test_a_list_needs_no_prompt_and_a_negation_makes_another_item():
    texts = ["- Water it daily\n- Prune\n- Feed", "- Do not water it daily\n- Prune\n- Feed"]
    assert len(counted("", texts)) == 4


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("", "1. First boil the water\n2. Add the pasta\n3. Then drain it"),
        ("", "1. Apples: 3 + 4 = 7\n2. Pears: 7 - 2 = 5\n3. Left: 5"),
        ("List the steps to make tea.", "1. Boil water\n2. Pour it\n3. Wait"),
        ("How do I reset it?", "1. Unplug it\n2. Hold the button\n3. Plug it in"),
        ("Recommend a phone.", "The **Pixel**:\n- Good camera\n- Long support\n- Fair price"),
    ],
)
def test_steps_and_the_reasons_for_one_answer_are_no_list(prompt, text):
    assert distinct_items(prompt, [text, text]) is None


def test_a_title_that_only_numbers_an_item_is_not_the_item():
    texts = [
        "\n".join(f"- Idea {number}: {use}" for number, use in enumerate(uses))
        for uses in (["Wall", "Path", "Oven"], ["Oven", "Stool", "Weight"])
    ]
    assert list(counted(ASKED, texts)) == ["Oven", "Wall", "Path", "Stool", "Weight"]


def test_a_list_may_be_json_or_a_line_with_commas():
    texts = [
        '```json\n["Wall", "Door stop", "Oven"]\n```',
        '{"uses": [{"title": "Doorstop", "why": "Heavy"}, {"title": "Path"}, {"title": "Wall"}]}',
        "Wall, stool, and path.",
    ]
    assert counted(ASKED, texts) == {
        "Wall": [0, 1, 2],
        "Door stop": [0, 1],
        "Path": [1, 2],
        "Oven": [0],
        "stool": [2],
    }
    assert distinct_items("Sort these words: c, b, a", ['["a", "b", "c"]'] * 2) is None
    assert distinct_items(ASKED, ["[1, 2, 3]"] * 2) is None


def test_most_responses_must_be_lists():
    assert distinct_items(ASKED, ["- Wall\n- Path\n- Oven", "Build a wall."]) is None
