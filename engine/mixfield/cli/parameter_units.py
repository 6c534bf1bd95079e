"""The units of a fit's parameters, in words, from their declarations and the data's own units."""

from mixfield.data.description import Attributes, Description, holds_dates
from mixfield.inference.settings import Model, Theta
from mixfield.model import parameters


def length_unit(model: Model, data: Description) -> str:
    """Empty if the file does not give all the coordinates one unit."""
    if model.distance != "euclidean":
        return "km"
    units = {unit_of(about) for about in data.coordinates}
    return units.pop() if len(units) == 1 else ""


def units_of(model: Model, theta: Theta, data: Description) -> dict[str, str]:
    """For each parameter that has units, a phrase such as `km per day`."""
    length = length_unit(model, data) or "the coordinates' units"
    time, value = unit_of(data.time), unit_of(data.quantity)
    phrases = {
        parameters.SQUARED_VALUE: f"({value})^2" if value else "the values' units, squared",
        parameters.LENGTH: length,
        parameters.TIME: time or "the time's units",
        parameters.SPEED: f"{length} per {'day' if data.dates else time or 'unit of time'}",
    }
    units = {
        name: phrases.get(each.units, each.units) for name, each in model.parameters.items() if each.units
    }
    if model.transform == "box-cox":
        units |= dict.fromkeys(("variance", "nugget"), "the transformed values' units, squared")
    if model.cokrige:
        units |= dict.fromkeys(("variance2", "nugget2"), "the second variable's units, squared")
    if (power := model.family.range_power({**model.family.fixed, **theta})) != 1:
        units[parameters.RANGE.name] = f"{length} to the power {power:.4g}"
    return units


def unit_of(about: Attributes) -> str:
    units = "days" if holds_dates(about) else about.get("units", "")
    units = "degrees" if units in ("degrees_east", "degrees_north") else units.partition(" since ")[0]
    return units if units.isprintable() and units != "1" else ""
