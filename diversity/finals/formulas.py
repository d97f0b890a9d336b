"""Brings a formula into a normal form, so that `6t-5` is `-5+6t` and `√8` is `2√2`.

The form is a sum of terms, each a fraction times powers of symbols. Nothing is run, and every size
is capped: a formula that would outgrow the caps, such as `9^9^9^9`, has no normal form.
"""

import math
import re
from collections import Counter
from fractions import Fraction

Powers = tuple[tuple[str, Fraction], ...]
Sum = dict[Powers, Fraction]

FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|sqrt|binom|abs"
_TOKEN = re.compile(
    rf"\d+(?:\.\d+)?|\.\d+|(?:{FUNCTIONS})(?:_\w+)?|pi|[A-Za-zα-ωΔΩ](?:_\w+|_\(\w+\))?|\S"
)
_FUNCTION = re.compile(FUNCTIONS)
# Words, and names such as H2O or e5.
_NOT_MATHS = re.compile(
    r"[A-Za-z]{4}|[A-Za-z]\d|[A-Za-z]{2} [A-Za-z]{2}|^[AaI] \d"
    r"|\b(?:is|are|was|to|of|or|and|in|on|if|so|not?|the|for|per)\b"
)
_SYMBOL = re.compile(r"[^\W\d]|pi|°")
_CLOSER_OF = {"(": ")", "[": "]", "{": "}", "|": "|"}
_MOST_TOKENS = 80
_MOST_TERMS = 24
_MOST_BITS = 512
_LARGEST_EXPANDED_POWER = 6
_LARGEST_RADICAND = 10**6
_ONE, _HALF = Fraction(1), Fraction(1, 2)


def normal_form(text: str) -> Sum | None:
    """Return the normal form of a formula in plain notation, or None if it has none."""
    tokens = _TOKEN.findall(text)
    if len(tokens) > _MOST_TOKENS or _NOT_MATHS.search(_FUNCTION.sub("#", text)):
        return None
    parser = _Parser(tokens)
    try:
        form = parser.sum()
    except (ValueError, ZeroDivisionError):
        return None
    return None if parser.next else form


def spelled(form: Sum) -> str:
    """Return a text that two formulas share exactly when they have one normal form."""
    return "+".join(
        str(factor) + "".join(f"[{symbol}]^{power}" for symbol, power in powers)
        for powers, factor in sorted(form.items())
    )


def size(form: Sum) -> float | None:
    """Return roughly how large a sum of roots and multiples of π is; None for any other."""
    total = 0.0
    for powers, factor in form.items():
        term = float(factor)
        for symbol, power in powers:
            if not (symbol == "π" or symbol.isdecimal()) or abs(power) > _LARGEST_EXPANDED_POWER:
                return None
            term *= math.pow(math.pi if symbol == "π" else int(symbol), power)
        total += term
    return total


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]
        self._in_bars = False

    @property
    def next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def sum(self) -> Sum:
        total = self._product()
        while self.next in ("+", "-"):
            total = _added(total, self._product())
        return total

    def _take(self) -> str:
        if not self._tokens:
            raise ValueError("the formula ends early")
        return self._tokens.pop()

    def _product(self) -> Sum:
        product = self._signed()
        while self.next in ("*", "/") or self._starts_atom():
            sign = self._take() if self.next in ("*", "/") else "*"
            factor = self._signed()
            product = _times(product, factor if sign == "*" else _raised(factor, -_ONE))
        return product

    def _starts_atom(self) -> bool:
        opens_bars = self.next == "|" and not self._in_bars
        return self.next[:1].isalnum() or self.next in ("(", "[", "{", "√", "°") or opens_bars

    def _signed(self) -> Sum:
        sign = self._take() if self.next in ("+", "-") else "+"
        base = self._atom()
        if self.next == "!":
            base = _symbol(self._take() + spelled(base))
        if self.next == "^":
            self._take()
            base = _power(base, self._signed())
        return base if sign == "+" else _times({(): -_ONE}, base)

    def _atom(self) -> Sum:
        token = self._take()
        if token in _CLOSER_OF:
            return self._bracketed(token)
        if token in ("√", "sqrt"):
            return _raised(self._atom(), _HALF)
        if token[-1].isdecimal() and not token[0].isalpha():
            return _added({}, {(): _checked(Fraction(token))})
        if _FUNCTION.match(token):
            return self._call(token)
        if token in ("∞", "°") or ("A" <= token[0] <= "ω" and token[0].isalpha()):
            return _symbol("π" if token == "pi" else token)
        raise ValueError(f"{token} is not part of a formula")

    def _bracketed(self, opener: str) -> Sum:
        outer, self._in_bars = self._in_bars, opener == "|"
        inner = self.sum()
        self._in_bars = outer
        if self._take() != _CLOSER_OF[opener]:
            raise ValueError("the brackets do not match")
        return _symbol(f"abs {spelled(inner)}") if opener == "|" else inner

    def _call(self, name: str) -> Sum:
        exponent: Sum = {(): _ONE}
        if self.next == "^":
            self._take()
            exponent = self._atom()
        bracketed = self.next == "("
        argument = self._atom() if bracketed else self._signed()
        # In "sin 2x cos x", the argument goes on as far as the next function.
        while not bracketed and _SYMBOL.fullmatch(self.next):
            argument = _times(argument, self._signed())
        if name == "exp":
            return _power(_power(_symbol("e"), argument), exponent)
        if exponent == {(): -_ONE}:
            return _symbol(f"arc{name} {spelled(argument)}")
        return _power(_symbol(f"{name} {spelled(argument)}"), exponent)


def _symbol(name: str, power: Fraction = _ONE) -> Sum:
    if len(name) > 1000:
        raise ValueError("the formula is too deep")
    return {((name, power),): _ONE}


def _checked(number: Fraction) -> Fraction:
    if _bits(number) > _MOST_BITS:
        raise ValueError("the number is too large")
    return number


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _added(a: Sum, b: Sum) -> Sum:
    total = dict(a)
    for powers, factor in b.items():
        total[powers] = _checked(total[powers] + factor) if powers in total else factor
    if len(total) > _MOST_TERMS:
        raise ValueError("there are too many terms")
    return {powers: factor for powers, factor in total.items() if factor}


def _times(a: Sum, b: Sum) -> Sum:
    if len(a) * len(b) > _MOST_TERMS:
        raise ValueError("there are too many terms")
    total: Sum = {}
    for left, left_factor in a.items():
        for right, right_factor in b.items():
            total = _added(total, _term(left_factor * right_factor, left + right))
    return total


def _term(factor: Fraction, powers: Powers) -> Sum:
    """Collect equal symbols, and move whole powers of primes and of i into the factor."""
    collected: dict[str, Fraction] = {}
    for symbol, power in powers:
        collected[symbol] = _checked(collected[symbol] + power if symbol in collected else power)
    for symbol, power in collected.items():
        if symbol.isdecimal():
            whole, collected[symbol] = divmod(power, 1)
            factor *= _whole_power(Fraction(symbol), whole)
        elif symbol == "i":
            pairs, collected[symbol] = divmod(power, 2)
            factor *= -1 if pairs % 2 else 1
    return {tuple(sorted(item for item in collected.items() if item[1])): _checked(factor)}


def _whole_power(base: Fraction, exponent: int) -> Fraction:
    if (_bits(base) - 1) * abs(exponent) > _MOST_BITS or abs(exponent) > _MOST_BITS:
        raise ValueError("the power is too large")
    return base**exponent


def _power(base: Sum, exponent: Sum) -> Sum:
    if exponent.keys() <= {()}:
        return _raised(base, exponent.get((), Fraction(0)))
    return _symbol(f"({spelled(base)})^({spelled(exponent)})")


def _raised(base: Sum, exponent: Fraction) -> Sum:
    if len(base) == 1:
        [(powers, factor)] = base.items()
        raised = tuple((symbol, power * exponent) for symbol, power in powers)
        if exponent.denominator == 1:
            return _term(_whole_power(factor, exponent.numerator), raised)
        # The root of x^2 is not x, so only first powers go under a root.
        if factor > 0 and all(abs(power) <= 1 for _, power in powers):
            return _term(_ONE, raised + _prime_powers(factor, exponent))
    elif exponent.denominator == 1 and 0 < exponent <= _LARGEST_EXPANDED_POWER:
        product = base
        for _ in range(exponent.numerator - 1):
            product = _times(product, base)
        return product
    return _symbol(f"({spelled(base)})", exponent)


def _prime_powers(number: Fraction, exponent: Fraction) -> Powers:
    counts = _primes(number.numerator)
    counts.subtract(_primes(number.denominator))
    return tuple((str(prime), count * exponent) for prime, count in counts.items())


def _primes(number: int) -> Counter[int]:
    if number > _LARGEST_RADICAND:
        raise ValueError("the number under the root is too large")
    primes: Counter[int] = Counter()
    for divisor in range(2, math.isqrt(number) + 1):
        while number % divisor == 0:
            primes[divisor] += 1
            number //= divisor
    if number > 1:
        primes[number] += 1
    return primes
