"""The record of how a net was compiled, which net files and `--json` output carry."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from mplogic import __version__


class Provenance(NamedTuple):
    """The version of mplogic, the keywords of `compile` and the seed that produced a net."""

    version: str
    options: dict[str, Any]
    seed: int

    @staticmethod
    def from_options(options: Any) -> Provenance:
        """Return the provenance of a net that this version has compiled with `options`, a `synthesis.Options`.

        Defaults are included, since another version may have others. `jobs` is omitted where the net does not depend on
        it. A value that is no number or text, such as a cell library or a net, is recorded by its name or its summary.
        """
        omitted_names = {"seed", "scheduler", "on_improvement", *(() if options.effort == "max" else ["jobs"])}
        values = {
            field.name: getattr(options, field.name) for field in fields(options) if field.name not in omitted_names
        }
        recorded = {name: _convert_value(value) for name, value in values.items() if value is not None}
        return Provenance(__version__, recorded, int(options.seed))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under their JSON keys."""
        return {"version": self.version, "options": self.options, "seed": self.seed}


def _convert_value(value: Any) -> Any:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and value != float("inf"):  # JSON has no infinity
        return float(value)
    if hasattr(value, "costs"):
        return value.costs.size
    return value if isinstance(value, str) else getattr(value, "name", repr(value))
