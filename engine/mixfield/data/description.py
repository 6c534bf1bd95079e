"""What a field's numbers mean, kept from its file to the fit and on to a prediction."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

Attributes = dict[str, str]
"""CF's `long_name`, `standard_name` and `units`, as far as they are known."""

DEGREES: tuple[Attributes, Attributes] = (
    {"standard_name": "longitude", "units": "degrees_east"},
    {"standard_name": "latitude", "units": "degrees_north"},
)
DAYS = "days since 1970-01-01"
"""The units in which all dates are held, so that the times of different files agree."""


def holds_dates(about: Attributes) -> bool:
    """Whether a time or a coordinate was read from dates. Its `calendar` is then named too."""
    return about.get("units") == DAYS


@dataclass(frozen=True, kw_only=True)
class Description:
    """Names, units and transforms.

    Attributes:
        names: Of the columns or variables that gave the coordinates.
        value: Of the quantity as its file has it, before any transform.
        scalars: The chosen time, level and so on, each as `{"data": number, "attrs": ...}`.
        log: Whether the values are natural logarithms of that quantity.
        planes: For each replicate, the plane that was then taken away: an intercept, and a slope for each
            coordinate.
        time_name, error_name: Of the columns or variables that gave the times and the known errors.
        time: The time's units and so on.
        cokrige_name: Of the second variable, if there is one.
        factors: The levels of each factor of the trend.
        crs: The coordinate reference system, if the file states one.
    """

    names: list[str] = field(default_factory=list)
    coordinates: list[Attributes] = field(default_factory=list)
    value: Attributes = field(default_factory=dict)
    scalars: dict[str, dict[str, Any]] = field(default_factory=dict)
    log: bool = False
    planes: list[list[float]] = field(default_factory=list)
    time_name: str | None = None
    time: Attributes = field(default_factory=dict)
    error_name: str | None = None
    cokrige_name: str | None = None
    factors: dict[str, list[str]] = field(default_factory=dict)
    crs: str = ""

    @property
    def dates(self) -> bool:
        """Whether the times were dates."""
        return holds_dates(self.time)

    @property
    def transforms(self) -> str:
        """As the flags that ask for them."""
        return " ".join(["--log"] * self.log + ["--detrend"] * bool(self.planes))

    @property
    def quantity(self) -> Attributes:
        """Of the values, with any plane put back."""
        if not self.log:
            return self.value
        units = f" in {self.value['units']}" if "units" in self.value else ""
        return {
            "long_name": f"natural logarithm of {self.value.get('long_name', 'value')}{units}",
            "units": "1",
        }

    def to_json(self) -> str:
        """Without the optional parts, this is the text that every version of mixfield reads."""
        optional = ("time_name", "time", "error_name", "cokrige_name", "factors", "crs")
        return json.dumps({key: each for key, each in asdict(self).items() if each or key not in optional})

    @classmethod
    def from_json(cls, text: str) -> "Description":
        return cls(**json.loads(text))


def time_names(data: Description) -> list[str]:
    """The names under which a file of targets may hold its times: the data's own, or else `time`."""
    return [data.time_name, "time"] if data.time_name else []
