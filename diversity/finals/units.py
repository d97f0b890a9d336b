"""The units that change what a number means. Any other word after a number only names things."""

import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    size: Fraction
    zero: Fraction = Fraction(0)
    """Where its scale starts, as that of Celsius does at 273.15 kelvin."""


# Each row is a dimension, and then each unit's size and names. A plural in -s needs no entry.
_TABLE = """
length: 1 m meter metre metro mètre 米 メートル 미터 м метров เมตร; 1e-6 micron; 1e-10 Å angstrom
length: .001 mm millimeter millimetre 毫米 мм; .01 cm centimeter centimetre 厘米 см
length: 1000 km kilometer kilometre kilómetro kilomètre 公里 千米 км; .0254 in inch inches
length: .3048 ft foot feet; .9144 yd yard; 1609.344 mi mile
mass: 1 g gram gramo gramme gramm 克 г; .001 mg milligram; 1000 kg kilogram kilo 千克 公斤 кг
mass: 453.59237 lb pound; 28.349523125 oz ounce; 1e6 tonne
time: 1 s sec second segundo seconde sekunden 秒 초 секунд; .001 ms millisecond
time: 60 min minute minuto minuten 分钟 분 минут
time: 3600 h hr hour hora heure stunden 小时 時間 시간 часов
time: 86400 day día dia jour tage 天 дней; 604800 week semana semaine wochen
time: 2629800 month meses mois monate; 31557600 yr year año ano jahre лет
volume: 1 l liter litre litro 升 л; .001 ml milliliter millilitre 毫升; 3.785411784 gal gallon
length/time: 1397/3125 mph; 5/18 kph kmh
dollar: 1 $ us$ usd dollar dólar dólares 美元 ドル 달러 долларов доллара
dollar: 1 ดอลลาร์ دولار डॉलर; .01 ¢ cent
euro: 1 € eur euro евро 欧元
sterling: 1 £ gbp
yen: 1 ¥ jpy yen 円 cny rmb yuan 元
rupee: 1 ₹ inr rs rupee रुपये
won: 1 ₩ won 원
rouble: 1 ₽ ruble rouble руб рублей
share: .01 % percent percentage pct prozent процентов; .001 ‰; .0001 bps
degree: 1 ° deg degree grado degré grad 度 градусов
degree: 57.29577951308232 rad radian
temperature: 1 K kelvin °c celsius; 5/9 °f fahrenheit
energy: 1 J joule; 1000 kj kilojoule; 3.6e6 kwh; 4.184 cal; 4184 kcal kilocalorie
energy: 1.602176634e-19 eV ev; 1.602176634e-13 mev; 1e-7 erg
power: 1 W watt; 1000 kw kilowatt
force: 1 N newton
pressure: 1 Pa pa pascal; 1000 kpa; 101325 atm; 1e5 bar; 133.322 mmhg torr; 6894.757 psi
voltage: 1 V volt
current: 1 A amp ampere
resistance: 1 Ω ohm
charge: 1 C coulomb
capacitance: 1 F farad
flux density: 1 T tesla
frequency: 1 Hz hz hertz; 1000 khz; 1e6 mhz; 1e9 ghz
amount: 1 mol mole
amount/volume: 1 M; .001 mM
data: 1 byte; 1e3 kb; 1e6 mb; 1e9 gb; 1e12 tb; 125e3 Mb; 125e6 Gb
before Christ: 1 bc bce
"""
_ZEROS = dict.fromkeys(("°c", "celsius"), Fraction("273.15")) | dict.fromkeys(
    ("°f", "fahrenheit"), Fraction("459.67") * 5 / 9
)
_NAMED = {
    name: Unit(dimension, Fraction(size), _ZEROS.get(name, Fraction(0)))
    for dimension, _, units in (row.partition(": ") for row in _TABLE.strip().splitlines())
    for size, *names in map(str.split, units.split(";"))
    for name in names
}
_PREFIXES = {"n": -9, "μ": -6, "m": -3, "k": 3, "M": 6, "G": 9}
_TAKE_A_PREFIX = "m g s l J eV W N Pa V A Ω C F Hz mol"
_UNITS = {
    prefix + name: Unit(_NAMED[name].dimension, _NAMED[name].size * Fraction(10) ** power)
    for prefix, power in _PREFIXES.items()
    for name in _TAKE_A_PREFIX.split()
} | _NAMED
SHARE = _UNITS["%"]
_MONEY = ("dollar", "euro", "sterling", "yen", "rupee", "won", "rouble")
# As "pound" does, or the C of "25 C".
_SHARE_A_NAME = [{"mass", "sterling"}] + [
    {"temperature", other} for other in ("degree", "charge", "capacitance")
]
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in {
        r"^(?:per cent|percentage points?|por c[ie]+nto|pour cent)\b": "%",
        r"^basis points?": "bps",
        r"^(?:° ?|degrees? )([cf])(?:elsius|ahrenheit)?\b": r"°\1",
        r"^(?:square|sq\.?) (\w+)|^(\w+) squared": r"\1\2^2",
        r"^cubic (\w+)|^(\w+) cubed": r"\1\2^3",
        r" per |(?-i: an? )| ?/ ?": "/",
        r"(?<=μ) |[()]": "",
    }.items()
]
_FACTOR = re.compile(r"(^|[/*]| ?\*? ?)([^\s/^*]+)(?:\^(-?[1-4]))?")
_LONGEST_SYMBOL = 3

CURRENCY = r"(?:US\$|R\$|[$€£¥₹₩₽]|(?:USD|EUR|GBP|Rs\.?) ?)"
"""A pattern for a currency that stands before its amount."""


def read_unit(words: str) -> tuple[Unit, ...]:
    """Return what the unit at the start of some words may be taken for, the fullest reading first.

    "$/day" may be dollars a day or only dollars, since people leave out what the question said.
    """
    for pattern, replacement in _RESPELLINGS:
        words = pattern.sub(replacement, words)
    factors: list[tuple[Unit, int]] = []
    end, sign = 0, 1
    while factor := _FACTOR.match(words, end):
        link, name, end = factor[1], factor[2], factor.end()
        unit = _named(name)
        is_word = link == " " and len(name) > _LONGEST_SYMBOL
        if not unit or is_word or (name == "in" and (factors or words[end:])):
            break
        sign = -1 if link == "/" else sign
        factors.append((unit, sign * int(factor[3] or 1)))
    if not factors:
        return ()
    is_rate = len(factors) == 2 and sign < 0 and factors[0][0].dimension != "length"
    return (_product(factors), _product(factors[:1])) if is_rate else (_product(factors),)


def _named(name: str) -> Unit | None:
    name = name.rstrip(".,")
    lower = name.lower() if len(name) > 1 or name == "L" else name  # G is no gram.
    singular = lower.removesuffix("s") if len(name) > 2 else ""
    return _UNITS.get(name) or _NAMED.get(lower) or _NAMED.get(singular)


def _product(factors: list[tuple[Unit, int]]) -> Unit:
    if len(factors) == 1 and factors[0][1] == 1:
        return factors[0][0]
    powers: Counter[str] = Counter()
    size = Fraction(1)
    for unit, power in factors:
        is_volume = unit.dimension == "length" and abs(power) == 3
        powers["volume" if is_volume else unit.dimension] += power // 3 if is_volume else power
        size *= (10 * unit.size if is_volume else unit.size) ** power
    above, below = ("*".join(sorted(side.elements())) for side in (+powers, -powers))
    return Unit(f"{above}/{below}" if below else above, size)


def is_money(unit: Unit) -> bool:
    return unit.dimension in _MONEY


def may_measure_the_same(a: Unit, b: Unit) -> bool:
    """Whether units of two dimensions may be one after all, as `N m` and `J` are."""
    dimensions = {a.dimension, b.dimension}
    is_compound = any("/" in one or len(set(one.split("*"))) > 1 for one in dimensions)
    return is_compound or dimensions in _SHARE_A_NAME


def sizes_like(unit: Unit) -> set[float]:
    """Return how many of a unit make each of the units of its dimension."""
    alike = {one.size for one in _NAMED.values() if one.dimension == unit.dimension}
    return {float(size / unit.size) for size in alike}
