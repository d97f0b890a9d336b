"""Works a formula out at fixed points, so that `6t-5` is `-5+6t` and `√8` is `2√2`.

Nothing is run, and every size is capped: a formula such as `9^9^9^9` has no value.
"""

import cmath
import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple
from zlib import crc32

Exact = Fraction | complex

FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|sqrt|binom|abs"
_TOKEN = re.compile(
    rf"\d+(?:\.\d+)?|\.\d+|{FUNCTIONS}|pi|[fg]\(\w+\)"
    r"|[A-Za-zα-ωΔΩħ](?:_\d+|_[^\W\d]|_\(\w+\))?|\S"
)
_FUNCTION = re.compile(FUNCTIONS)
# Words, and names such as H2O or e5.
_NOT_MATHS = re.compile(
    r"[A-Za-z]{4}|[A-Za-z°]\d|[A-Za-z]{2} [A-Za-z]{2}|^[AaI] \d"
    r"|\b(?:is|are|was|to|of|or|and|in|on|if|so|not?|the|for|per)\b"
)
_CLOSER_OF = {"(": ")", "[": "]", "{": "}", "|": "|", "⌊": "⌋", "⌈": "⌉"}
_CONSTANTS = {"π": math.pi, "pi": math.pi, "e": math.e, "i": 1j, "°": math.pi / 180}
_CALLS: dict[str, Callable[[Exact], complex]] = {
    **{name: getattr(cmath, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": getattr(cmath, f"a{name}") for name in ("sin", "cos", "tan")},
    "cot": lambda x: cmath.cos(x) / cmath.sin(x),
    "sec": lambda x: 1 / cmath.cos(x),
    "csc": lambda x: 1 / cmath.sin(x),
    "exp": cmath.exp,
    "ln": cmath.log,
    "log": cmath.log,
    "abs": lambda x: abs(complex(x)),
}
# Where the variables lie at each point: under 1, over 1 and, last, under 0.
_RANGES = ((0.3, 0.9), (1.1, 2.9), (-1.9, -0.2))
# Only a point that is far out tells |x-5| from 5-x.
_FAR_RANGES = ((2100, 2900), (-2900, -2100))
_MOST_TOKENS = 120
_MOST_ROOTS = 12  # More would bring any number too close to 1 to tell.
_MOST_BITS = 8192
_LARGEST_FACTORIAL = 500
_NOISE = 1e-13
_ONE: Exact = Fraction(1)


class Worked(NamedTuple):
    values: tuple[Exact, ...]
    """One for each point, or only one if there are no variables."""
    symbols: frozenset[str]


def work_out(text: str) -> Worked | None:
    """Return the values of a formula in plain notation, or None if it is none that we can read."""
    tokens = _TOKEN.findall(text)
    is_too_large = len(tokens) > _MOST_TOKENS or tokens.count("√") > _MOST_ROOTS
    if is_too_large or _NOT_MATHS.search(_FUNCTION.sub("#", text)):
        return None
    values = []
    for point in range(len(_RANGES + _FAR_RANGES if {"|", "abs"} & {*tokens} else _RANGES)):
        parser = _Parser(tokens, point)
        try:
            values.append(parser.sum())
            if parser.next or not (isinstance(values[-1], Fraction) or cmath.isfinite(values[-1])):
                return None
        except (ValueError, ArithmeticError, LookupError):
            return None
        if not parser.symbols:
            break
    if len(set(map(spelled, values))) == 1:
        return Worked((_as_fraction(values[0]),), frozenset())
    return Worked(tuple(values), frozenset(parser.symbols))


def spelled(value: Exact) -> str:
    """Return the digits of a value that the errors of floating point leave alone."""
    if isinstance(value, Fraction) and _bits(value) > 1000:
        return f"{value.numerator:x}/{value.denominator:x}"
    number = complex(value)
    parts = (number.real, number.imag)
    return " ".join(f"{part if abs(part) > _NOISE * abs(number) else 0:.10g}" for part in parts)


def _as_fraction(value: Exact) -> Exact:
    """See that `√4` is 2, and that `sin 30°` is 1/2."""
    if isinstance(value, Fraction) or abs(value) > 1e6:
        return value
    near = Fraction(value.real).limit_denominator(100)
    return near if abs(value - near) <= _NOISE * abs(value) else value


class _Parser:
    def __init__(self, tokens: list[str], point: int) -> None:
        self.symbols: set[str] = set()
        self._tokens, self._point, self._in_bars = tokens[::-1], point, False

    @property
    def next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _takes(self, token: str) -> bool:
        return self.next == token and bool(self._tokens.pop())

    def sum(self) -> Exact:
        total = self._product()
        while self.next in ("+", "-"):
            term = self._product()
            total = _checked(total + term)
            if isinstance(total, complex) and abs(total) < _NOISE * _size(term):
                total = 0j
        return total

    def _product(self) -> Exact:
        product = self._signed()
        while self.next in ("*", "/") or self._starts_atom():
            divides = not self._takes("*") and self._takes("/")
            product = _checked(product / self._signed() if divides else product * self._signed())
        return product

    def _starts_atom(self) -> bool:
        opens_bars = self.next == "|" and not self._in_bars
        return self.next[:1].isalnum() or self.next in {*"([{⌊⌈√°"} or opens_bars

    def _signed(self) -> Exact:
        is_negative = not self._takes("+") and self._takes("-")
        base = self._atom()
        if self._takes("!"):
            base = _factorial(base)
        if self._takes("^"):
            base = _power(base, self._signed())
        return -base if is_negative else base

    def _atom(self) -> Exact:
        token = self._tokens.pop()
        if token in _CLOSER_OF:
            outer, self._in_bars = self._in_bars, token == "|"
            inner, self._in_bars = self._up_to(_CLOSER_OF[token]), outer
            if token in "⌊⌈":
                return self._floor(inner) if token == "⌊" else -self._floor(-inner)
            return complex(_size(inner)) if token == "|" else inner
        if token in ("√", "sqrt"):
            return _power(self._atom(), Fraction(1, 2))
        if token[-1].isdecimal() and not token[0].isalpha():
            return _checked(Fraction(token))
        if token == "binom" and self._takes("("):
            top, chosen = self._up_to(","), self._up_to(")")
            if not isinstance(chosen, Fraction):
                return _factorial(top) / _factorial(chosen) / _factorial(top - chosen)
            steps = range(_count(chosen))
            return reduce(lambda so_far, n: _checked(so_far * (top - n) / (n + 1)), steps, _ONE)
        if _FUNCTION.fullmatch(token):
            return self._call(token)
        if token in _CONSTANTS:
            return complex(_CONSTANTS[token])
        if token == "∞" or ("A" <= token[0] <= "ω" and token[0].isalpha()):
            return self._variable(token)
        raise ValueError(f"{token} is not part of a formula")

    def _up_to(self, closer: str) -> Exact:
        inner = self.sum()
        if not self._takes(closer):
            raise ValueError("the brackets do not match")
        return inner

    def _floor(self, inner: Exact) -> Exact:
        if isinstance(inner, complex) and (self.symbols or abs(inner) > 1e6):
            # No few points show that two staircases are one, so each is an unknown of its own.
            return self._variable(f"⌊{spelled(inner)}⌋")
        return Fraction(math.floor(_as_fraction(inner).real))

    def _variable(self, name: str) -> complex:
        self.symbols.add(name)
        low, high = (_RANGES + _FAR_RANGES)[self._point]
        # The sine scatters checksums, which alone would keep a+d equal to b+c.
        scattered = math.sin(crc32(f"{name}{self._point}".encode())) * 1e4 % 1
        return complex(low + (high - low) * scattered)

    def _call(self, name: str) -> Exact:
        divisor = _ONE
        if name == "log":
            # Without a base, it may be to the base 10, e or 2.
            divisor = cmath.log(self._atom() if self._takes("_") else self._variable("log"))
        exponent = self._signed() if self._takes("^") else _ONE
        if exponent == -1:
            name, exponent = f"arc{name}", _ONE
        bracketed = self.next == "("
        argument = self._atom() if bracketed else self._signed()
        # In "sin 2x cos x", the argument goes on as far as the next function.
        while not bracketed and re.fullmatch(r"[^\W\d]|pi|°", self.next):
            argument *= self._signed()
        value = complex(_CALLS[name](argument + 0j))
        is_noise = name != "exp" and abs(value) < _NOISE * min(1, _size(argument))
        return _power(0j if is_noise else value / divisor, exponent)


def _count(value: Exact) -> int:
    if not isinstance(value, Fraction) or value % 1 or not 0 <= value <= _LARGEST_FACTORIAL:
        raise ValueError("it is not a small whole number")
    return value.numerator


def _factorial(value: Exact) -> Exact:
    if isinstance(value, Fraction) or value.imag:
        return Fraction(math.factorial(_count(value)))
    return complex(math.gamma(value.real + 1))


def _size(value: Exact) -> float:
    return abs(complex(value))


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _checked(value: Exact) -> Exact:
    if isinstance(value, Fraction) and _bits(value) > _MOST_BITS:
        raise ValueError("the number is too large")
    return value


def _power(base: Exact, exponent: Exact) -> Exact:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if (_bits(base) - 1) * abs(exponent) > _MOST_BITS or abs(exponent) > _MOST_BITS:
            raise ValueError("the power is too large")
        if exponent.denominator == 1:
            return base**exponent.numerator
        if base < 0 and exponent.denominator % 2:
            return _power(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
    # Adding 0j turns -0j into 0j, so that the root of a negative number has one sign.
    power = (complex(base) + 0j) ** complex(exponent)
    if base and not power:
        raise ValueError("the power is too small")
    return power
