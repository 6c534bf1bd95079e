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
    """

    names: list[str] = field(default_factory=list)
    coordinates: list[Attributes] = field(default_factory=list)
    value: Attributes = field(default_factory=dict)
    scalars: dict[str, dict[str, Any]] = field(default_factory=dict)
    log: bool = False
    planes: list[list[float]] = field(default_factory=list)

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
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Description":
        return cls(**json.loads(text))
