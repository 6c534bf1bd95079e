"""Parse the values of flags: lists, and `name=value` pairs."""

import math
import re

from mixfield.errors import InputError


def parse_list(text: str | None, flag: str, form: str, count: int | None = None) -> tuple[str, ...]:
    if text is None:
        return ()
    parts = tuple(part.strip() for part in text.split(","))
    if not all(parts) or count not in (None, len(parts)):
        raise InputError(f"{flag} {text!r} is not understood: write {form}")
    return parts


def parse_number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(
            f"{flag} has {text!r}, which is not a number: write one such as 0.1 or 1e-3"
        ) from None


def parse_numbers(text: str | None, flag: str, form: str) -> tuple[float, ...]:
    numbers = tuple(parse_number(part, flag) for part in parse_list(text, flag, form))
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{flag} {text!r} has a number that is not finite: write {form}")
    return numbers


def parse_box(text: str | None) -> tuple[float | str, ...] | None:
    """In one dimension an edge may be a date, which stays text until the data's calendar is known."""
    form = "XMIN,XMAX,YMIN,YMAX, or XMIN,XMAX in one dimension"
    edges = parse_list(text, "--bbox", form, 2 if text and text.count(",") == 1 else 4)
    dated = re.compile("[0-9]+[-/][0-9]").match
    return (
        tuple(edge if len(edges) == 2 and dated(edge) else parse_number(edge, "--bbox") for edge in edges)
        or None
    )


def _pairs(texts: list[str] | None, flag: str, form: str) -> dict[str, str]:
    """A flag may be repeated, and then says the same as its parts joined by commas."""
    pairs: dict[str, str] = {}
    for part in parse_list(",".join(texts) if texts else None, flag, form):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if not (name and value):
            raise InputError(f"{flag} has {part!r}, which is not name=value: write {form}")
        if name.lower() in map(str.lower, pairs):
            raise InputError(f"{flag} names {name} twice: give it once")
        pairs[name] = value
    return pairs


def parse_theta(texts: list[str] | None, flag: str) -> dict[str, float]:
    pairs = _pairs(texts, flag, "parameters as in variance=1.5,range=0.1,smoothness=0.6")
    return {name.lower(): parse_number(value, flag) for name, value in pairs.items()}


def parse_select(texts: list[str] | None) -> dict[str, int | str]:
    """A whole number is a position, and anything else is a label."""
    pairs = _pairs(texts, "--select", "positions or labels as in time=0,level=850.0")
    return {
        name: int(value) if re.fullmatch("[-+]?[0-9]+", value) else value for name, value in pairs.items()
    }
