"""Results as strict JSON, and as lines for people."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mixfield.inference.summaries import Lines, as_text, estimate_lines

if TYPE_CHECKING:
    from mixfield.data.description import Description
    from mixfield.inference.fitted import Fit
    from mixfield.inference.results import Arithmetic, Likelihood


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(_finite(record), allow_nan=False), flush=True)


def print_lines(lines: Lines, replicate: int, replicates: int) -> None:
    if replicates > 1:
        print("\n" * (replicate > 0) + f"replicate {replicate}")
    print(as_text(lines))


def arithmetic_record(arithmetic: "Arithmetic") -> dict[str, Any]:
    from mixfield.solver.compute import ITERATIVE

    keys: tuple[str, ...] = (
        "precision",
        "realised",
        "tile_size",
        "whitened",
        "emulated",
        "raised",
        "estimated_error",
        "grid",
        "device",
        "gpus",
        "bytes_sent",
        "messages_sent",
        "solver",
    )
    if arithmetic.solver == ITERATIVE:
        keys += ("neighbours", "probes", "products")
    if arithmetic.checked_targets:
        keys += ("checked_targets", "mean_error", "variance_error")
    return {key: getattr(arithmetic, key) for key in keys}


def likelihood_record(result: "Likelihood") -> dict[str, Any]:
    keys = ("n", "loglik", "seconds", "coefficients", "fp64_error")
    return {key: getattr(result, key) for key in keys} | arithmetic_record(result.arithmetic)


def fit_record(fit: "Fit") -> dict[str, Any]:
    keys = (
        *("n", "status", "message", "method", "theta", "loglik", "standard_errors", "microergodic"),
        *("microergodic_error", "at_bound", "coefficients", "factorizations", "seconds", "fp64_error"),
        *("aic", "bic"),
    )
    trend = {"trend": [each._asdict() for each in fit.trend]}
    return {key: getattr(fit, key) for key in keys} | trend | arithmetic_record(fit.arithmetic)


def arithmetic_lines(arithmetic: "Arithmetic") -> Lines:
    from mixfield.solver.compute import ITERATIVE

    lines = {
        "precision": f"{arithmetic.precision}: tiles {arithmetic.realised}, of size {arithmetic.tile_size}"
    }
    if arithmetic.solver == ITERATIVE:
        lines = {
            "solver": f"iterative, with {arithmetic.neighbours} neighbours and {arithmetic.probes} probes"
        }
        if arithmetic.estimated_error is not None:
            lines["estimated error"] = f"{arithmetic.estimated_error:.2g}, in the log-likelihood"
    if arithmetic.checked_targets:
        lines["checked"] = (
            f"by exact solves at {arithmetic.checked_targets} targets: means within "
            f"{arithmetic.mean_error:.1g} standard deviations, and variances within "
            f"{100 * (arithmetic.variance_error or 0):.1g}%"
        )
    if arithmetic.emulated:
        lines["emulated"] = f"{' and '.join(arithmetic.emulated)}, as FP32 products of rounded operands"
    if arithmetic.gpus:
        lines["device"] = f"{arithmetic.device}, {arithmetic.gpus} for each rank"
    if arithmetic.grid != "1x1" and arithmetic.solver != ITERATIVE:
        sent = f"{arithmetic.bytes_sent / 1e6:.4g} MB in {arithmetic.messages_sent} messages"
        lines["grid"] = f"{arithmetic.grid}: {sent} for a factorization"
    if arithmetic.raised:
        lines["raised"] = "; ".join(arithmetic.raised)
    return lines


def _accuracy_lines(result: "Likelihood | Fit") -> Lines:
    lines = {} if result.fp64_error is None else {"FP64 error": f"{result.fp64_error:.3g}"}
    return lines | arithmetic_lines(result.arithmetic)


def likelihood_lines(result: "Likelihood") -> Lines:
    lines = {"n": str(result.n)}
    if result.coefficients:
        lines["trend"] = ", ".join(f"{coefficient:.7g}" for coefficient in result.coefficients)
    seconds = ", ".join(f"{each:.3g}" for each in result.seconds)
    return lines | {"log-likelihood": f"{result.loglik:.6f}", **_accuracy_lines(result), "seconds": seconds}


def fit_lines(fit: "Fit", data: "Description") -> Lines:
    from mixfield.cli.parameter_units import length_unit, units_of

    units = units_of(fit.model, fit.theta, data) if fit.theta else {}
    lines = estimate_lines(fit, units, length_unit(fit.model, data))
    cost = {"factorizations": f"{fit.factorizations:.4g}", "seconds": f"{fit.seconds:.3g}"}
    return lines | _accuracy_lines(fit) | cost
