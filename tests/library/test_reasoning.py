import pytest

from diversity.reasoning import split_reasoning


@pytest.mark.parametrize(
    "text",
    [
        "<think>Is it Lyon?</think>Paris",
        "\n<think>\nIs it Lyon?\n</think>\n\nParis\n",
        "\ufeff<THINKING>Is it Lyon?</THINKING> Paris",
        "<reasoning>\r\nIs it Lyon?\r\n</reasoning>\r\nParis",
        "<seed:think>Is it Lyon?</seed:think>Paris",
        "[THINK]Is it Lyon?[/THINK]Paris",
        "◁think▷Is it Lyon?◁/think▷Paris",
        "Is it Lyon?\n</think>\n\nParis",
        "Is it Lyon? </think> Paris",
        "<think>Is it Lyon?</think>\n<think></think>\nParis",
        "Paris\n<reasoning>Is it Lyon?</reasoning>",
        "<|begin_of_thought|>Is it Lyon?<|end_of_thought|>\n"
        "<|begin_of_solution|>Paris<|end_of_solution|>",
        "<|channel|>analysis<|message|>Is it Lyon?<|end|>"
        "<|start|>assistant<|channel|>final<|message|>Paris<|return|>",
        "analysisIs it Lyon?assistantfinalParis",
    ],
)
def test_reasoning_is_set_apart(text):
    assert split_reasoning(text) == ("Is it Lyon?", "Paris", False)


@pytest.mark.parametrize(
    "text",
    [
        "<think>Is it Lyon?",
        "<think>Is it Lyon?</think>\n",
        "[THINK]Is it Lyon?",
        "<|channel|>analysis<|message|>Is it Lyon?",
        "analysisIs it Lyon?",
    ],
)
def test_a_response_without_an_answer_is_cut_off(text):
    assert split_reasoning(text) == ("Is it Lyon?", "", True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " Paris \n",
        "analysis of the data shows a rise",
        "R1 writes <think>its thoughts</think> before it answers.",
        "Strip everything up to `</think>` first.",
        "Look for the </think> tag in the output.",
        "<think> tags hold a model's thoughts.",
        'text.split("</think>")[-1]',
        "An example:\n```\n<think>\nHm.\n</think>\n```\nThat is all.",
        '{"reasoning": "<think>Hm.</think>", "answer": 1}',
        '<think>x</think> List<T> </script> <b hx-get="/">',
        "gpt-oss writes <|channel|>analysis<|message|> first.",
    ],
)
def test_a_text_that_only_mentions_a_tag_is_all_answer(text):
    reasoning, answer, is_cut_off = split_reasoning(text)
    assert (reasoning, is_cut_off) == ("", False)
    assert answer is text


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>One</think>\nFirst.\n<think>Two</think>\nThen.", "One\n\nTwo", "First.\n\nThen."),
        ("<think>End with `</think>`.</think>Done", "End with `</think>`.", "Done"),
        ("<think>```py\nx</think>Use `<think>`.", "```py\nx", "Use `<think>`."),
        ("Try:\n```py\nx\n</think>\nDone", "Try:\n```py\nx", "Done"),
        ("<think>Hm.\n<answer>4</answer>", "Hm.", "<answer>4</answer>"),
        ("<think>x</think> <answer>4</answer>", "x", "<answer>4</answer>"),
        ("<think> and so on</think>4", "and so on", "4"),
        ("<think>Hm.</think>\n    return 1\n", "Hm.", "    return 1"),
    ],
)
def test_unusual_layouts(text, reasoning, answer):
    assert split_reasoning(text) == (reasoning, answer, False)


FEW_SHOT = "Q: Capital of Peru?\nA: Lima\n\nQ: Capital of Kenya?\nA:"


@pytest.mark.parametrize(
    ("text", "prompt", "answer"),
    [
        ("42<|im_end|><|endoftext|>", "", "42"),
        ("42 </s>\nWhat is 7 times 8?", "", "42"),
        ("<think>Hm.</think>42<|eot_id|>", "", "42"),
        ("Thinking: Not Sydney.\n\nCanberra", "", "Canberra"),
        ("Thinking: Hm.\n\nNot Sydney.\nSignature: abc\n\nCanberra", "", "Canberra"),
        ("Nairobi\n\nQ: Capital of Cuba?\nA: Havana", FEW_SHOT, "Nairobi"),
        ("Sure.\nQ: Capital of Kenya?\nA: Nairobi", FEW_SHOT, None),
        ("A quiz:\nQ: Capital of Cuba?\nA: Havana", "Write a quiz.", None),
        ("It was <s>41</s>", "", None),
        ("Stop at `<|im_end|>` and strip it.", "", None),
        ("```\nhi<|im_end|>\nbye\n```", "", None),
    ],
)
def test_the_answer_stops_where_the_turn_ended(text, prompt, answer):
    assert split_reasoning(text, prompt).answer == (answer or text)
