"""The keys of saved work. A key holds what changes the result, and nothing else.

A setting at its default is left out, so a new setting moves no key. Format version 1 spelt out every setting
that it had, and its keys are still recognised.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mixfield.model.kernel import Kernel
from mixfield.solver.compute import AUTO, ITERATIVE, Compute

VERSION_1_SETTINGS = {
    "Model": "kernel nugget trend distance reml",
    "Compute": "precision tolerance tile_size threads lookahead grid device gpu_mapping ordering",
    "Search": "method fix start lower upper tolerance max_evaluations",
}
"""These lists are part of stored keys, and never change."""


@dataclass(frozen=True)
class Fingerprint:
    """A key as it is written now, and as format version 1 wrote it. `/` adds a part to both."""

    current: str
    version_1: str

    def __truediv__(self, part: "Fingerprint | str | int") -> "Fingerprint":
        now, then = (part.current, part.version_1) if isinstance(part, Fingerprint) else (part, part)
        return Fingerprint(f"{self.current}/{now}", f"{self.version_1}/{then}")


def fingerprint(*parts: object) -> Fingerprint:
    """Of arrays, settings and JSON."""
    hashed = [_hashed(part) if isinstance(part, np.ndarray) else part for part in parts]
    return Fingerprint(_digest(hashed, _as_now), _digest(hashed, _as_in_version_1))


def chosen(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that are not at their defaults."""
    return {
        field.name: value
        for field in fields(settings)
        if (value := getattr(settings, field.name))
        != (field.default if field.default_factory is MISSING else field.default_factory())
    }


def deciding(compute: Compute) -> Compute:
    """With each setting that changes no bit of the result at its default."""
    return replace(
        _whatever_the_speed(compute),
        tolerance=compute.tolerance if compute.precision == AUTO else Compute.tolerance,
        gpu_mapping=compute.gpu_mapping if compute.device == "cuda" else Compute.gpu_mapping,
    )


def _whatever_the_speed(compute: Compute) -> Compute:
    """The Cholesky's keys name no solver, as in format version 1, where it was the only one."""
    solver = compute.solver if compute.solver == ITERATIVE else Compute.solver
    return replace(compute, threads=Compute.threads, lookahead=Compute.lookahead, solver=solver)


def _as_now(settings: Any) -> dict[str, Any]:
    return chosen(deciding(settings) if isinstance(settings, Compute) else settings)


def _as_in_version_1(settings: Any) -> dict[str, Any]:
    """A later setting that is not at its default makes a key that version 1 never wrote."""
    settings = _whatever_the_speed(settings) if isinstance(settings, Compute) else settings
    spelt_out = VERSION_1_SETTINGS[type(settings).__name__].split()
    return {name: getattr(settings, name) for name in spelt_out} | chosen(settings)


def _hashed(array: Any) -> list[object]:
    return [array.shape, hashlib.sha256(array.astype("<f8").tobytes()).hexdigest()]


def _digest(parts: object, spell: Callable[[Any], dict[str, Any]]) -> str:
    text = json.dumps(parts, default=partial(_plain, spell), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(spell: Callable[[Any], dict[str, Any]], part: Any) -> Any:
    if isinstance(part, Mapping):
        return dict(part)
    if isinstance(part, Kernel):
        return [part.name, part.samples(), [vars(each) for each in part.parameters]]
    return spell(part) if is_dataclass(part) else part.item()
