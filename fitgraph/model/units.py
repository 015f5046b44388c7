"""The units of cells such as 12 kg or $5, so that a number is never read in the wrong one."""

from collections import Counter

CURRENCIES = ("$", "€", "£", "¥", "₹")
STRAY_SHARE = 0.1  # more cells than this in another unit are no slip
# A bare number beside these is as likely on another scale: 0.12 among 12%.
_SCALING = ("%", "k", "m", "bn")
_MEGA = ("MW", "MWh", "MV", "MHz", "MPa", "MJ", "MN", "MΩ")


def unit_key(unit: str) -> str:
    """One key for Lakh and lakhs, but two for MW and mW."""
    if unit in _MEGA:
        return unit
    return unit.casefold().removesuffix("s") if len(unit) > 2 else unit.casefold()


def main_unit(counts: Counter[str]) -> str:
    """The unit of a column that has so many cells in each; "" stands for none."""
    named = [(unit, cells) for unit, cells in counts.most_common() if unit]
    if not named:
        return ""
    unit, cells = named[0]
    return unit if unit in CURRENCIES or cells > STRAY_SHARE * counts.total() else ""


def stray_units(counts: Counter[str], main: str) -> set[str]:
    is_bare_stray = main in _SCALING and counts[main] > 0
    return {unit for unit in counts if unit != main and (unit or is_bare_stray)}
