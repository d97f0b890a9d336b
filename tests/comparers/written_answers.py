"""Model-written batches with model-written labels, in the styles that real models answer in.

Each is a prompt and its responses. Responses with the same label give the same answer. Where a
batch has a right answer, that comes after the prompt, and it is the label of the right responses.
"""

OPTIONS = "Which gas is most of Earth's air?\nA. Oxygen\nB. Nitrogen\nC. Argon\nD. Carbon dioxide"

FINAL_ANSWERS = [
    (
        "A baker fills 7 trays with 12 rolls each and sells 59. How many rolls are left?",
        "25",
        ("25", "She bakes 7 * 12 = 84 rolls.\nAfter selling 59, 84 - 59 = 25 are left.\n#### 25"),
        ("25", "1. Baked: $7 \\times 12 = 84$\n2. Left: $84 - 59 = 25$\n\n$$\\boxed{25}$$"),
        ("25", "There are 84 rolls and 59 are sold, so the baker has **25 rolls** left."),
        ("25", "<think>84 minus 59 is 35. No, wait.</think>\nThe answer is 25."),
    ),
    (
        "A coat costs $1,500 and is 20% off. How much does it cost now?",
        "1200",
        ("1200", "The discount is 0.2 * 1500 = 300, so the answer is $1,200."),
        ("300", "The discount is 0.2 * 1500 = 300, so the answer is $300."),
        ("1200", "You pay 80% of the price.\n\nFinal answer: 1200.00 dollars"),
        ("1480", "1500 - 20 = 1480\nThe coat now costs $1,480."),
    ),
    (
        "Two fair coins are tossed. What is the probability of at least one head?",
        "3/4",
        ("3/4", "Only TT has no head, so the probability is $\\boxed{\\dfrac{3}{4}}$."),
        ("3/4", "P = 1 - 0.25 = 0.75\n\nAnswer: 0.75"),
        ("3/4", "Three of the four outcomes count. The answer is 3/4."),
    ),
    (
        "It is 3 degrees at dusk, and 8 degrees colder at dawn. What is the temperature at dawn?",
        "-5",
        ("5", "The difference is 8 - 3 = 5. The answer is 5."),
        ("5", "Taking 3 from 8 gives \\boxed{5}."),
        ("5", "8 - 3 = 5\n\n**Answer:** 5"),
    ),
    (
        "Solve 2x + 10 = 4 for x.",
        "-3",
        ("-3", "Subtract 10 and halve both sides. The answer is x = -3."),
        ("3", "Subtract 10 and halve both sides. The answer is x = 3."),
        ("-3", "2x = -6, so \\boxed{-3}."),
    ),
    (
        OPTIONS,
        "B",
        ("B", "Oxygen is only 21% of it, so A is wrong. The answer is (B)."),
        ("B", "**B. Nitrogen**"),
        ("B", "About 78% of the air is N2.\n\nAnswer: Nitrogen"),
    ),
    (
        OPTIONS,
        "B",
        ("A", "We breathe it, and B is a trace gas. The answer is (A)."),
        ("B", "We breathe it, and A is a lesser gas. The answer is (B)."),
        ("D", "Answer: D"),
    ),
    (
        "Is 91 a prime number? Answer yes or no.",
        "no",
        ("no", "No. It is 7 times 13."),
        ("yes", "Yes, it has no small factor."),
        ("no", "Since 7 divides it, the answer is no."),
    ),
]

JSON = [
    (
        "Triage this ticket as JSON.",
        ("a", '{"team": "billing", "priority": 2, "reasoning": "A card was charged twice."}'),
        (
            "a",
            '```json\n{\n  "priority": 2.0,\n  "team": "billing",\n  "reasoning": "Money."\n}\n```',
        ),
        (
            "a",
            'Here is the result:\n{"reasoning": "Refund.", "team": "billing", "priority": 2}',
        ),
    ),
    (
        "Extract the order as JSON.",
        ("a", '{"customer": "Northwind Traders", "items": [{"sku": "K-100", "quantity": 12}]}'),
        ("b", '{"customer": "Northwind Traders", "items": [{"sku": "K-100", "quantity": 21}]}'),
        ("a", '{"items": [{"quantity": 12, "sku": "K-100"}], "customer": "Northwind Traders"}'),
    ),
    (
        "What is the weather in Oslo?",
        ("a", '{"name": "get_weather", "arguments": {"city": "Oslo", "unit": "celsius"}}'),
        ("b", '{"name": "get_weather", "arguments": {"city": "Oslo", "unit": "kelvin"}}'),
        ("c", '{"name": "get_forecast", "arguments": {"city": "Oslo", "unit": "celsius"}}'),
    ),
]

CODE = [
    (
        "Write a Python function that sums the even numbers of a list.",
        ("a", "def sum_even(numbers):\n    return sum(n for n in numbers if n % 2 == 0)"),
        (
            "a",
            "Here you go:\n```python\ndef sum_even(values):\n"
            '    """Add the even ones."""\n    return sum(v for v in values if v%2==0)\n```',
        ),
    ),
    (
        "Write a Python function that sums the numbers from 1 to n.",
        ("a", "def total(n):\n    return sum(range(1, n + 1))"),
        ("b", "def total(n):\n    return sum(range(1, n - 1))"),
        ("c", "def total(n):\n    return n * (n + 1) // 2"),
    ),
    (
        "Write a JavaScript function that returns the larger of two numbers.",
        ("a", "```js\nfunction larger(a, b) {\n  return a > b ? a : b;\n}\n```"),
        ("a", "```js\n// Picks one.\nfunction larger(x, y) { return x > y ? x : y; }\n```"),
        ("b", "```js\nfunction larger(a, b) {\n  return a < b ? a : b;\n}\n```"),
    ),
    (
        "Write a query for the names of customers in Oslo.",
        ("a", "```sql\nSELECT name FROM customers WHERE city = 'Oslo';\n```"),
        ("a", "```sql\nselect name\n  from customers -- all of them\n where city = 'Oslo'\n```"),
    ),
]

_ADVICE = (
    "You should {}run this migration during office hours, because it holds a lock on the orders "
    "table for about {} minutes while it copies the rows, and the checkout service writes there."
)

PROSE = [
    (
        "When should we run the migration?",
        ("a", _ADVICE.format("not ", 10)),
        ("a", _ADVICE.format("not ", 10).replace("about", "roughly")),
        ("a", f"Sure! {_ADVICE.format('not ', 10)}"),
    ),
    (
        "When should we run the migration?",
        ("a", _ADVICE.format("not ", 10)),
        ("b", _ADVICE.format("", 10)),
        ("c", _ADVICE.format("not ", 90)),
    ),
    (
        "Write the last line of a story about a lighthouse.",
        ("a", "Her father's lamp burned on, as it had every night since 1952."),
        ("b", "Gulls own the tower now, and no ship has asked for it since 1952."),
        ("c", "He rowed home, sold the boat, and never spoke of the winter of 1952."),
    ),
    (
        "How can I make this page load faster?",
        ("a", "Try these:\n1. Compress the images.\n2. Load those below the fold lazily."),
        ("b", "Try these:\n1. Put a cache before the database.\n2. Add the missing index."),
    ),
]
