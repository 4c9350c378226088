"""Names and units, as they are printed on an axis."""

from pathlib import Path

from ringfold import _core

_SYMBOLS = {
    "2theta": "2θ",
    "chi": "χ",
    "d*^2": "d*²",
    "degrees": "°",
    "angstrom": "Å",
    "1/nm": "nm⁻¹",
    "1/nm^2": "nm⁻²",
    "1/angstrom": "Å⁻¹",
    "1/angstrom^2": "Å⁻²",
}
_MOST_NAME_LETTERS = 48


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def quantity_and_unit(pyfai_unit: str) -> tuple[str, str]:
    """In plain words. The sums of a user's weights have no unit, and are numbered."""
    if not pyfai_unit:
        return "row of the weights", ""
    quantity, unit, _ = _core.units().get(pyfai_unit, (pyfai_unit, "", 1.0))
    return quantity, unit


def bin_label(pyfai_unit: str) -> str:
    quantity, unit = quantity_and_unit(pyfai_unit)
    return with_unit(_SYMBOLS.get(quantity, quantity), _SYMBOLS.get(unit, unit))


def short_name(path: str | Path) -> str:
    """Long names differ at their ends, where the scan's number is."""
    name = Path(path).name
    return name if len(name) <= _MOST_NAME_LETTERS else "…" + name[1 - _MOST_NAME_LETTERS :]


def printable(text: str) -> str:
    """A file's name may hold control characters, and bytes that are no characters at all."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
