"""Which jobs `structural/training` applies to. Functional synthesis asks too, so this module imports no pass."""

from mplogic.jit.kernels import can_compile
from mplogic.synthesis.options import Options

_MAX_INPUTS, _MAX_OUTPUTS, _MIN_WEIGHT_LIMIT = 16, 256, 15
_MIN_HIDDEN_UNITS, _MAX_UNITS = 4, 500
MANY_HIDDEN_UNITS = 12
"""With this many, training improves a net faster than functional synthesis does, which therefore leaves it alone."""


def allows_training(options: Options, input_count: int, output_count: int) -> bool:
    """Return whether training can meet the model and the limits of `options`, on a truth table of this size."""
    has_other_limits = options.cells or options.tolerate or options.max_fanout or options.max_weight < _MIN_WEIGHT_LIMIT
    is_supported = options.model == "threshold" and options.optimize in ("units", "depth") and not has_other_limits
    is_small = input_count <= _MAX_INPUTS and output_count <= _MAX_OUTPUTS
    return is_supported and is_small and options.effort != "fast" and can_compile()


def has_trainable_size(input_count: int, output_count: int, unit_count: int, max_fanin: int | None) -> bool:
    """Return whether a net has several hidden units, and each unit may read all the signals before it."""
    fits_fanin = not max_fanin or input_count + unit_count - 2 <= max_fanin
    return fits_fanin and output_count + _MIN_HIDDEN_UNITS <= unit_count <= _MAX_UNITS
