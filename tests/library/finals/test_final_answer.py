"""The responses are model-written, after the conventions of well-known benchmarks."""

import pytest

from diversity.finals import final_answer, is_correct

WORKING = "She has 16 eggs and uses 7, so 16 - 7 = 9 are left. Each sells for $2.\n\n"
CHOICES = "Which is a metal?\n(A) Neon\n(B) Gallium\n(C) Sulfur\n(D) A noble gas"
EGGS = "Janet has 16 eggs, uses 7 and sells the rest at $2. How much does she make every day?"


@pytest.mark.parametrize(
    ("ending", "final"),
    [
        ("#### 18", "18"),
        ("#### 1,800\nThe answer is: 1,800", "1,800"),
        ("A: 18", "18"),
        (r"So she makes $\boxed{18}$ dollars.", "18"),
        (r"\[ \boxed{\dfrac{\sqrt{3}}{2}} \]", "√3/2"),
        (r"$\boxed 18$", "18"),
        (r"$\fbox{18}$", "18"),
        (r"\boxed{\textbf{(C)}\ 18}", "C"),
        (r"The roots are $\boxed{2}$ and $\boxed{-3}$.", "2, -3"),
        (r"First \boxed{9}. Doubling it gives \boxed{18}.", "18"),
        (r"Final Answer: The final answer is $18$. I hope it is correct.", "18"),
        ("**Final Answer:**\n\n18", "18"),
        ("**Final Answer**: **$18**", "$18"),
        ("### Final Answer\n\n$$\n\\frac{3}{4}\n$$", "3/4"),
        ("## ✅ Final Answer:\n> **18 dollars**", "18 dollars"),
        ("Final answer:\n```\n18\n```", "18"),
        ("Answer:\r\n18\r\n", "18"),
        ("ANSWER: $C$", "C"),
        ("Exact Answer: 18\nConfidence: 95%", "18"),
        ("Answer = 18", "18"),
        ("**Answer:** She makes **$18** from the 9 eggs.", "$18"),
        ("Answer: She makes 18 dollars every day.", "18 dollars"),
        ("<answer>18</answer>", "18"),
        ("<answer>\n\\boxed{18}\n</answer>", "18"),
        ("<answer>She makes 18 dollars a day.</answer>", "18 dollars"),
        ("<answer> (1 + 2) * 6 </answer>", "(1 + 2) * 6"),
        ("<|begin_of_box|>18<|end_of_box|>", "18"),
        ("| Step | Value |\n|---|---|\n| Left | 9 |\n| **Answer** | **18** |", "18"),
        ("The answer is 18. Let me know if you have 2 or 3 more questions!", "18"),
        ("The answer is 18.\n\nCheck: 18 / 2 = 9, and 9 + 7 = 16. The answer is correct.", "18"),
        ("The answer is 18, because 9 * 2 = 18.", "18"),
        ("The answer is 187.5 (in decimal form).", "187.5"),
        ("The answer is approximately 3.14.", "3.14"),
        ("The answer is therefore -5.", "-5"),
        ("The answer to the question is 18.", "18"),
        ("The answer is 9 * 2 = 18.", "18"),
        ("The answer is 26. No, wait. The answer is 18.", "18"),
        ("The answer is 26. Wait, I misread it. So she makes 9 * 2 = 18 dollars.", "18 dollars"),
        ("My answer is 18. Agent 2's answer is 26, and their answer is wrong.", "18"),
        ("The answer is 18.\n\nQ: Tom has 3 cats. How many?\nA: The answer is 3.", "18"),
        ("The result is 1520.", "1520"),
        ("80.", "80"),
        (r"The answer is $\frac{1}{4\cos 18^\circ - 3}$ as shown above.", "1/(4 cos 18° - 3)"),
        (r"Then $\sin t = 1,$ which gives us the answer $4.$", "4"),
        ("The answer is **12**! 😊", "12"),
        ("The answer is 50% or 1/2.", "50%"),
        ("Final Answer:\n- x = 2\n- y = 3", "x = 2, y = 3"),
        ("Answer:\n1. First we add 3 + 4 = 7.\n2. Then 7 * 2 = 14.\nSo she has 14.", "14"),
        ("Answer: 16 - 7 = 9 eggs are left.\nShe makes 9 * 2 = 18 dollars.", "18 dollars"),
        ("The answer is 10.\n\nNote: in the classic puzzle the answer is 17.", "10"),
        ("Thus option (C) is correct.", "C"),
        ('"answer": "C"', "C"),
        ("So the answer is (B).", "B"),
        ("The correct answer is **B) Gallium**.", "B"),
        ("So the answer is yes.", "yes"),
        ("Answer: No, she does not.", "No"),
        ("So the answer is invalid.", "invalid"),
        ("So the answer is ] ) }.", "] ) }"),
        ("So the answer is 12/25/2020.", "12/25/2020"),
        ("Final answer: December 25, 2020", "December 25, 2020"),
        ("Answer: Apollo 11", "Apollo 11"),
        ("Answer: E. coli", "E. coli"),
        ("Answer: **Paris**, the capital since 987.", "Paris"),
        ("Sentiment: negative", "negative"),
        ("**Verdict:** Not guilty", "Not guilty"),
        ("My verdict: [[A]]", "A"),
        ("所以答案是18。", "18"),
        ("答：她每天赚18美元。", "18美元"),
        ("最终答案：**十八**", "十八"),
        ("故选：C。", "C"),
        ("答案为B选项。", "B"),
        ("したがって、答えは１８です。", "18"),
        ("答え：18個", "18"),
        ("따라서 정답은 18입니다.", "18"),
        ("La respuesta final es 18.", "18"),
        ("La respuesta es 70.000 dólares.", "70000 dólares"),
        ("La réponse est 3,5.", "3.5"),
        ("Réponse\xa0: 1\u202f800", "1 800"),
        ("Die Antwort lautet 1.234,5.", "1234.5"),
        ("A resposta é 18.", "18"),
        ("La risposta è 18.", "18"),
        ("Ответ: 18 яиц.", "18"),
        ("Ответ — 18.", "18"),
        ("الإجابة هي ١٨.", "18"),
        ("الجواب: 18", "18"),
        ("इसलिए उत्तर १८ है।", "18"),
        ("উত্তর হল ১৮।", "18"),
        ("ดังนั้นคำตอบคือ 18 ครับ", "18"),
        ("Jibu ni 18.", "18"),
        ("Jawabannya adalah 18.", "18"),
        ("İşte cevap: 18", "18"),
        ("Đáp án là 18.", "18"),
    ],
)
def test_a_marked_answer_is_read(ending, final):
    assert final_answer(WORKING + ending) == final


@pytest.mark.parametrize(
    ("prompt", "text", "final"),
    [
        (EGGS, WORKING + "So she makes $18 every day from her 9 eggs.", "$18"),
        (EGGS, WORKING + "She makes 9 * 2 = 18 dollars.\n\nI hope that helps!", "18 dollars"),
        (EGGS, WORKING + "Thus she makes **$18**.\n\n**Check:**\n18 / 2 = 9\n9 + 7 = 16", "$18"),
        (EGGS, "Janet makes $18 every day.\n\nShe has 16 - 7 = 9 eggs to sell.", "$18"),
        (EGGS, WORKING + "Therefore she makes $18, not $32.", "$18"),
        (EGGS, "Eighteen dollars.", "Eighteen dollars"),
        (
            EGGS,
            WORKING + "| Item | Amount |\n|---|---|\n| Eggs | 9 |\n| **Total** | **$18** |",
            "$18",
        ),
        ("", WORKING + "Hence the total is\n\\[\n9 \\cdot 2 = 18 .\n\\]", "18"),
        ("", "Total number of solutions = $67 + 51 - 1 = 117$", "117"),
        ("", "We get $x^2 = 4$. Therefore, $x = 2$ or $x = -2$.", "x = 2, x = -2"),
        ("", "So 2x = 30. Therefore, the point $(x,y)$ is $(15,-11)$.", "(15,-11)"),
        ("", "Then y = 4. Thus a=1, b=5 and a+b = 1 + 5 = 6.", "6"),
        ("", "Here 2x = 4. So the maximum is 12, which occurs when x = 2.", "12"),
        ("How far in 2.5 hours at 60 km/h?", "It goes 150 km in 2.5 hours.", "150 km"),
        ("How much is 2+2?", "2 + 2 = 4", "4"),
        ("How much is 2+2?", "2+2 is 4", "4"),
        ("How many days has a leap year?", "It has 366 days instead of the usual 365.", "366 days"),
        ("How much is 7+5?", "Seven plus five equals twelve.", "twelve"),
        ("How much is 7+5?", "Usually **7 + 5 = 12**.\n\n- Modulo 10: 2", "12"),
        ("How far in 1.5 hours at 80 km/h?", "120 km\n\n(80 × 1.5)", "120 km"),
        ("Imagine you have 3 pears and eat 1. How many are left?", "The answer is 2.", "2"),
        ("", "x = 2. So the area is 12 and the perimeter is 14.", "12, 14"),
        ("How much is 2+2?", "2 + 2 equals 4. Anything else?", "4"),
        ("What is 3 times 1?", "3 times 1 is 3.", "3"),
        ("How many legs does a spider have?", "A spider has eight legs.", "eight"),
        (
            "How many days are there in a leap year?",
            "A leap year has **366 days**, instead of the usual 365. It comes every 4 years.",
            "366 days",
        ),
        (
            "How many days are in March?",
            "There are 31 days in March. April has 30, and February has 28 or 29.",
            "31 days",
        ),
        ("她每天赚多少钱？", "剩下 16 - 7 = 9 个。所以她每天赚18元。", "18元"),
        ("¿Cuánto gana?", "Quedan 9 huevos. Por lo tanto, gana 18,50 euros al día.", "18.50 euros"),
        (
            "What is the capital of Peru?",
            "The capital of Peru is **Lima**. It dates from 1535.",
            "Lima",
        ),
        ("What is the capital of Peru?", "Lima is the capital of Peru.", "Lima"),
        ("What is the capital of Peru?", "The capital city of Peru is Lima, on the coast.", "Lima"),
        ("Is 91 prime?", "No, since 91 = 7 × 13.", "No"),
        ("Is 97 prime?", "No prime up to 9 divides it. So yes, it is prime.", "yes"),
        (CHOICES, "B", "B"),
        (CHOICES, "Gallium.", "B"),
        (CHOICES, "B. Gallium\n\nIt melts at 30 °C, and it conducts.", "B"),
        (CHOICES, "Neon is a gas. The answer is gallium.", "B"),
        (CHOICES, "The answer is A noble gas.", "D"),
        (CHOICES, "The answer is A because it glows.", "A"),
        (CHOICES, "(A) is a gas.\n(B) conducts.\n(C) does not.\n\nSo option B is correct.", "B"),
        (CHOICES, "Neon is a gas and sulfur is brittle. Therefore, the metal is gallium.", "B"),
        (CHOICES, "It conducts. The closest option is (B).", "B"),
        (CHOICES, "It conducts well.\n\nIt is soft.\n\n**B**", "B"),
        (CHOICES, "Answer: B and C", "B, C"),
    ],
)
def test_a_plainly_stated_answer_is_read(prompt, text, final):
    assert final_answer(text, prompt) == final


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("", ""),
        ("", "She left the village and never came back. It was 1999."),
        ("", "They married at last. So their story ended in 1999."),
        ("Write a story.", "The computer hummed for ages. The answer is 42, it said."),
        ("Why did Rome fall?", "There were many causes. Thus the West ended in 476."),
        ("How do I save?", "Use 50 + 30 + 20 = 100. So put 20% aside."),
        ("", "There is no simple answer. The answer is not obvious, and it depends on you."),
        ("", "The answer is that people need 8 hours of sleep and rarely get them."),
        ("", "Here is a plan for you.\n\n#### 1. Sleep well\n\nGo to bed early."),
        ("", "Q: Why did the chicken cross the road?\nA: To get to the other side."),
        ("", "1. What is 2+2?\nAnswer: 4\n\n2. What is 3+3?\nAnswer: 6"),
        ("", '{"reasoning": "the answer is 5", "answer": 5}'),
        ("", '```json\n{"answer": 5}\n```'),
        ("", "def f():\n    # the answer is 5\n    answer = 5\n    return answer"),
        ("Find 2+2 in Python.", "Use this:\n```python\nx = 2 + 2\n```\nSo it prints 4."),
        ("", "total = 0\nfor x in xs:\n    total = total + 1\nreturn total"),
        ("", "SELECT 1 FROM t WHERE a = 5"),
        *(
            ("How many are there?", code)
            for code in (
                "select count(*) from orders where x = 5",
                "UPDATE orders SET a = 5",
                "MATCH (n:User) WHERE n.age = 5 RETURN count(n)",
                "grep -c foo orders.txt | head -n 5",
                "total <- sum(orders)\nn = 5",
                "Action: search\nAction Input: 5",
            )
        ),
        ("", "9^9^9^9"),
        ("Write a word problem.", "Tom has 3 cats and gets 2. How many?\n\nAnswer: 5"),
        ("How much should I charge?", "Agencies ask $5,000. So start at $200 and go up."),
        ("How much is a passport?", "As of 2020, it depends on your age. Most pay $130."),
        ("", "The results are 3 times better than before."),
        ("", "Set timeout = 30 in the file. Finally, restart it 2 times."),
        ("", r"Put your answer in \boxed{}."),
        ("", "<think>The answer is 5. But"),
        (EGGS, WORKING + "So she makes 9 * 2 ="),
        (EGGS, WORKING + "So I cannot determine what she makes on 7 days."),
        (CHOICES, "A. Neon is a gas.\nB. Gallium conducts.\nC. Sulfur is brittle."),
        (CHOICES, "It is hard to say. It is not (A)."),
    ],
)
def test_some_texts_have_no_final_answer(prompt, text):
    assert final_answer(text, prompt) is None


def test_reasoning_is_not_searched():
    assert final_answer("<think>The answer is 5.</think>\nLima") == "Lima"


def test_a_marker_of_ones_own_wins():
    assert final_answer("The answer is 5.\nGUESS>> red fox\nBye.", marker="GUESS>>") == "red fox"
    assert final_answer("The answer is 5.", marker="GUESS>>") == "5"


@pytest.mark.parametrize("text", ["So 4", "I get 4.", "Hence, 4", "Or 4", "ab 4"])
def test_a_short_word_before_a_number_is_no_formula(text):
    assert is_correct(text, 4) is not False
    assert is_correct(text, 4, "What is 2+2?")
