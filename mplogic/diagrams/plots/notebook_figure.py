"""A matplotlib figure that a notebook displays without `%matplotlib inline`."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """A figure that renders itself for IPython, which otherwise displays figures only once pyplot has a backend."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()
