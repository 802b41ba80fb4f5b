"""Training a net, and applying it to data."""

import os
from typing import TYPE_CHECKING, Any, Unpack

from mplogic.api.options import pop_options
from mplogic.api.reading import load
from mplogic.base.errors import InputError
from mplogic.base.keywords import accept_keywords, keep_annotations_unevaluated

if TYPE_CHECKING:
    import numpy as np

    from mplogic.learning.training import Training
    from mplogic.sources import NameList, ReadKeywords


@keep_annotations_unevaluated
def learn(
    data: Any,
    rule: str,
    *,
    labels: Any = None,
    memory: bool = False,
    answers: str | None = None,
    seed: Any = None,
    categories: NameList | None = None,
    skip_missing: bool = False,
    **options: Any,
) -> Training:
    """Train a net on `data`. The net is the result's `net`.

    Args:
        data: A table of samples (a file, a data frame or rows) or any Boolean source.
        rule: "perceptron", "hebb", "adaline", "backprop" or "cover".
        labels: The label of each sample. The default is the columns that `outputs` names, or else the last column.
        memory: Whether to store entire rows for recall, instead of learning labels.
        answers: Whether the labels are "classes" or "numbers". If None, this is inferred.
        seed: The random seed for initial weights and sample order.
        categories: The input columns that hold categories although they have numbers. Text needs no declaration.
        skip_missing: Whether to skip the rows with a missing value, instead of raising `InputError`.
        **options: The keywords of `read`, and the hyperparameters of the rule.

    >>> learn("a & b", "perceptron")
    4 of 4 samples right
    >>> learn([[150, "apple"], [110, "orange"]], "perceptron").net.predict([[160]]).tolist()
    ['apple']
    """
    from mplogic.learning.training import Trainer
    from mplogic.sources import ReadKeywords
    from mplogic.sources.data import read_samples

    reading = pop_options(options, ReadKeywords.__annotations__)
    trainer = Trainer(rule, memory, answers, seed, options)
    return trainer.fit_samples(read_samples(data, labels, not memory, categories, skip_missing, **reading))


@accept_keywords(extra=["inputs", "encoding", "read_as"])
def predict(
    net: Any, data: Any, *, reject: bool | None = None, seed: Any = 0, **reading: Unpack[ReadKeywords]
) -> np.ndarray:
    """Return the predictions for `data`, of shape (rows,), or (rows, columns) for several label columns.

    Args:
        net: A `Net`, the result of `learn`, or a net file.
        data: A table file, a data frame or rows; or one row, as a mapping or as text such as "1,0". Columns are
            matched to the net's inputs by name.
        reject: Whether a row for which no unit fires gets None. If None, the net's own setting applies.
        seed: The random seed for stochastic units.
        **reading: `inputs`, the columns to use in the order of the net's inputs; `encoding` and `read_as`, as in
            `read`.

    >>> predict(learn("a | b", "hebb").net, [[0, 0], [0, 1]]).tolist()
    [0, 1]
    """
    from mplogic.learning.hyperparameters import make_generator
    from mplogic.net.net import Net
    from mplogic.simulation.predict import predict_rows
    from mplogic.sources.data import read_rows

    net = load(net) if isinstance(net, str | os.PathLike) else getattr(net, "net", net)
    if not isinstance(net, Net):
        raise InputError(f"net must be a Net, the result of learn or a net file, got {type(net).__name__}")
    return predict_rows(net, read_rows(net, data, keep_all_rows=True, **reading), reject, make_generator(seed))
