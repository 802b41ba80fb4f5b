"""The string that a text report returns, which a notebook displays as tables."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from mplogic.spec.table_layout import Grid


class ReportText(str):
    """A report's `lines` as one string. IPython shows it with its line breaks, instead of as a quoted literal.

    If `build_grids` is given, a notebook shows the tables that it returns, above `legend`.
    """

    _build_grids: Callable[[], Iterable[Grid]] | None
    _legend: str

    def __new__(
        cls, lines: Iterable[str], build_grids: Callable[[], Iterable[Grid]] | None = None, legend: str = ""
    ) -> Self:
        text = super().__new__(cls, "\n".join(lines))
        text._build_grids, text._legend = build_grids, legend
        return text

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """Pickle and copy as a plain string, since `build_grids` may be a closure."""
        return str, (str(self),)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.notebook import build_report_bundle

        return build_report_bundle(self._build_grids(), self._legend) if self._build_grids else {}
