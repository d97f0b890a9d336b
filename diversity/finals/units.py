"""The units that change what a number means. Any other word after a number only names things."""

import re
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    size: Fraction


# Each row is a dimension, and then each unit's size and names. A plural in -s needs no entry.
_TABLE = """
length: 1 m meter metre metro mètre 米 メートル 미터 м метров เมตร; 1e-9 nm; 1e-6 μm micron
length: .001 mm millimeter millimetre 毫米 мм; .01 cm centimeter centimetre 厘米 см
length: 1000 km kilometer kilometre kilómetro kilomètre 公里 千米 км; .0254 in inch inches
length: .3048 ft foot feet; .9144 yd yard; 1609.344 mi mile
mass: 1 g gram gramo gramme gramm 克 г; .001 mg milligram; 1000 kg kilogram kilo 千克 公斤 кг
mass: 453.59237 lb pound; 28.349523125 oz ounce; 1e6 tonne ton
time: 1 s sec second segundo seconde sekunden 秒 초 секунд; .001 ms millisecond
time: 60 min minute minuto minuten 分钟 분 минут
time: 3600 h hr hour hora heure stunden 小时 時間 시간 часов
time: 86400 day día dia jour tage 天 дней; 604800 week semana semaine wochen
calendar: 1 month meses mois monate; 12 yr year año ano jahre лет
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
share: .01 % percent pct prozent процентов; .001 ‰
degree: 1 ° deg degree grado degré grad 度 градусов
radian: 1 rad radian
celsius: 1 °c celsius
fahrenheit: 1 °f fahrenheit
kelvin: 1 K kelvin
energy: 1 J joule; 1000 kj kilojoule; 3.6e6 kwh
electronvolt: 1 ev; 1000 kev; 1e6 mev; 1e9 gev
power: 1 W watt; 1000 kw kilowatt
force: 1 N newton; 1000 kn
pressure: 1 pa pascal; 1000 kpa; 1e6 mpa; 101325 atm
voltage: 1 V volt; .001 mv; 1000 kv
frequency: 1 hz hertz; 1000 khz; 1e6 mhz; 1e9 ghz
amount: 1 mol mole; .001 mmol
data: 1 byte; 1e3 kb; 1e6 mb; 1e9 gb; 1e12 tb
before Christ: 1 bc bce
"""
_UNITS = {
    name: Unit(dimension, Fraction(size))
    for dimension, _, units in (row.partition(": ") for row in _TABLE.strip().splitlines())
    for size, *names in map(str.split, units.split(";"))
    for name in names
}
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in {
        r"^(?:per cent|por c[ie]+nto|pour cent)\b": "%",
        r"^(?:° ?|degrees? )([cf])(?:elsius|ahrenheit)?\b": r"°\1",
        r"^(?:square|sq\.?) (\w+)|^(\w+) squared": r"\1\2^2",
        r"^cubic (\w+)|^(\w+) cubed": r"\1\2^3",
        r" per | an? | ?/ ?": "/",
    }.items()
]
_COMPOUND = re.compile(r"([^\s/^]+)(?:\^([23]))?(?:/([^\s/^]+)(?:\^([23]))?)?")

CURRENCY = r"(?:US\$|R\$|[$€£¥₹₩₽]|(?:USD|EUR|GBP|Rs\.?) ?)"
"""A pattern for a currency that stands before its amount."""


def read_unit(words: str) -> tuple[Unit, ...]:
    """Return what the unit at the start of some words may be taken for, the fullest reading first.

    "$/day" may be dollars a day or only dollars, since people leave out what the question said.
    """
    for pattern, replacement in _RESPELLINGS:
        words = pattern.sub(replacement, words)
    compound = _COMPOUND.match(words)
    top = compound and _named(compound[1], compound[2])
    if not compound or not top or (compound[1] == "in" and words[compound.end() :]):
        return ()
    bottom = _named(compound[3] or "", compound[4])
    if not bottom:
        return (top,)
    rate = Unit(f"{top.dimension}/{bottom.dimension}", top.size / bottom.size)
    return (rate,) if top.dimension == "length" else (rate, top)


def _named(name: str, power: str | None) -> Unit | None:
    name = name.rstrip(".,")
    lower = name.lower()
    singular = lower.removesuffix("s") if len(name) > 2 else ""
    unit = _UNITS.get(name) or _UNITS.get(lower) or _UNITS.get(singular)
    if not unit or not power:
        return unit
    if (unit.dimension, power) == ("length", "3"):
        return Unit("volume", 1000 * unit.size**3)
    return Unit(f"{unit.dimension}^{power}", unit.size ** int(power))
