"""The public interface of whichever mixfield is installed, as lines that can be compared."""

import inspect
import json
from dataclasses import is_dataclass

import typer.main
from mixfield.campaign.fit_file import load_fits
from mixfield.campaign.site import Site
from typer.testing import CliRunner

import mixfield
from mixfield.campaign.config import Campaign
from mixfield.cli.main import app

THETA = "variance=1,range=0.2,smoothness=1"


def describe():
    """A later release must give every line that an earlier one gave. It writes in the working directory."""
    return sorted({*_python(), *_flags(typer.main.get_command(app), "mixfield"), *_json_keys(), *_configs()})


def is_demand(line):
    """Whether the line asks something of a caller, so that a new one would break old callers."""
    return line.endswith(" is required")


def _python():
    yield from _arguments("load_fits", load_fits)
    for name in mixfield.__all__:
        public = getattr(mixfield, name)
        yield f"python {name}"
        if not inspect.isclass(public) or is_dataclass(public):
            yield from _arguments(name, public)
        if inspect.isclass(public):
            yield from (f"python {name} is a {base.__name__}" for base in public.__mro__[1:-1])
            for member, value in vars(public).items():
                if not member.startswith("_"):
                    yield f"python {name}.{member}"
                    yield from _arguments(f"{name}.{member}", value) if inspect.isfunction(value) else ()


def _arguments(name, function):
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        subject = f"python {name}({argument.name})"
        yield subject
        if argument.kind is argument.POSITIONAL_OR_KEYWORD:
            yield f"{subject} may stand at position {position}"
        if argument.default is argument.empty:
            yield f"{subject} is required"
        elif is_dataclass(argument.default):
            yield f"{subject} is by default plain: {argument.default == type(argument.default)()}"
        else:
            yield f"{subject} is by default {argument.default!r}"


def _flags(command, path):
    yield f"command {path}"
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            takes = "" if getattr(parameter, "is_flag", False) else " with a value"
            yield f"command {path}: {flag}{takes}"
            if parameter.required:
                yield f"command {path}: {flag} is required"
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(inner, f"{path} {name}")


def _json_keys():
    _run(f"simulate --n 40 --theta {THETA} --out field.csv")
    for line in (
        f"loglik field.csv --theta {THETA}",
        "fit field.csv --nugget",
        "validate field.csv --fix smoothness=1",
        "bench --n 40 --precision 100D --baseline none --repeat 1 --no-warm-up",
    ):
        for key, value in json.loads(_run(f"{line} --json")).items():
            yield f"json {line.split()[0]}: {key}"
            if isinstance(value, dict):
                yield from (f"json {line.split()[0]}: {key}.{inner}" for inner in value)


def _run(line):
    result = CliRunner().invoke(app, [*line.split(), "--threads", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def _configs():
    for name, kind in (("config", Campaign), ("site", Site)):
        schema = kind.model_json_schema()
        yield from _keys(schema, schema["$defs"], name)


def _keys(node, definitions, path):
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for choice in node.get("anyOf", []):
        yield from _keys(choice, definitions, path)
    yield from (f"{path} may be {word}" for word in node.get("enum", []))
    if isinstance(inner := node.get("additionalProperties"), dict):
        yield from _keys(inner, definitions, f"{path}.NAME")
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        if key in node.get("required", []):
            yield f"{path}.{key} is required"
        if not isinstance(inner.get("default", {}), dict):
            yield f"{path}.{key} is by default {inner['default']!r}"
        yield from _keys(inner, definitions, f"{path}.{key}")
