"""A fit as lines for people."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mixfield.inference.fitted import Fit
    from mixfield.inference.settings import Model

Lines = dict[str, str]


def as_text(lines: Lines) -> str:
    return "\n".join(f"{label:<15} {text}" for label, text in lines.items())


def model_in_words(model: "Model") -> str:
    words = f"{model.family.name} kernel, {model.distance} distance, trend {model.trend}"
    words += ", anisotropic" * model.anisotropy + ", in space and time" * bool(model.time)
    words += ", with known errors" * bool(model.error) + ", with a second variable" * bool(model.cokrige)
    return words + f", {model.transform} transform" * bool(model.transform) + ", by REML" * model.reml


def _estimate(value: float, error: float | None) -> str:
    return f"{value:.6g} " + ("(no standard error)" if error is None else f"(standard error {error:.3g})")


def estimate_lines(fit: "Fit", units: Mapping[str, str] = MappingProxyType({}), length: str = "") -> Lines:
    """`units` are those of any parameters, and `length` that of a distance."""
    lines = {"n": str(fit.n), "status": fit.status, "method": fit.method, "model": model_in_words(fit.model)}
    if fit.message and fit.status == "converged":
        lines["note"] = fit.message
    if fit.theta is None:
        return lines
    for name, value in fit.theta.items():
        if name in fit.at_bound:
            error = fit.standard_errors.get(name)
            lines[name] = (_estimate(value, error) if error else f"{value:.6g}") + " (at a bound)"
        elif name in fit.standard_errors:
            lines[name] = _estimate(value, fit.standard_errors[name])
        else:
            lines[name] = f"{value:.6g} (fixed)"
        lines[name] += f", in {units[name]}" if name in units else ""
    distance, unit = fit.model.effective_range(fit.theta), length or "in the coordinates' units"
    where = " along the long axis" * fit.model.anisotropy + " at one time" * bool(fit.model.time)
    lines["effective range"] = f"{distance:.4g} {unit}, where the correlation{where} falls to 0.05"
    if fit.microergodic is not None:
        lines["microergodic"] = _estimate(fit.microergodic, fit.microergodic_error)
    for name, estimate, error in fit.trend:
        lines[f"trend: {name if name.isprintable() else repr(name)}"] = _estimate(estimate, error)
    return lines | {"log-likelihood": f"{fit.loglik:.6f}", "AIC": f"{fit.aic:.3f}", "BIC": f"{fit.bic:.3f}"}
