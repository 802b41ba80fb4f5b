"""Routing of the keywords that public functions forward to `read` and `compile`."""

import warnings
from collections.abc import Iterable
from typing import Any

from mplogic.base.messages import format_option


def get_compile_keywords() -> list[str]:
    """Return the keywords of `compile` other than those of `read`."""
    from dataclasses import fields

    from mplogic.synthesis.options import Options

    return [field.name for field in fields(Options)]


def filter_state_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` without the keywords of `compile`, unless one of them selects a specific net.

    Compiling would merge the source's state variables. A warning names the first keyword that is dropped.
    """
    compile_names = [name for name in get_compile_keywords() if name in options]
    if not compile_names or {"optimize", "construction", "timing"}.intersection(compile_names):
        return options
    suggestion = f"add {format_option('optimize', 'units')} for the states of the compiled net"
    warnings.warn(
        f"{format_option(compile_names[0], options[compile_names[0]])} does not change the source's own states; "
        f"{suggestion}",
        stacklevel=4,
    )
    return {name: value for name, value in options.items() if name not in compile_names}


def pop_options(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove the keys in `names` from `options`, and return them with their values."""
    return {name: options.pop(name) for name in names if name in options}


def pop_source_options(options: dict[str, Any], include_seed: bool = False) -> dict[str, Any]:
    """Remove the keywords of `read` and `compile` from `options` and return them, with `input_names` as `inputs`.

    Without `include_seed`, `seed` stays in `options`, since it seeds the simulation of `run` and `damage`.
    """
    from mplogic.sources import ReadKeywords

    if "input_names" in options:
        options["inputs"] = options.pop("input_names")
    names = [*ReadKeywords.__annotations__, *get_compile_keywords()]
    return pop_options(options, [name for name in names if name != "seed" or include_seed])
