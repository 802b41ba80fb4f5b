import inspect
import pydoc
from functools import cached_property

import pytest

import mplogic
from mplogic import api
from mplogic.diagrams.drawing import Picture
from mplogic.learning.history import History
from mplogic.net.costs import Costs
from mplogic.synthesis.options import Options
from mplogic.synthesis.report import Report

EXPORTED_NAMES = [*mplogic.__all__, *" ".join(mplogic._OPTIONAL_EXPORTS.values()).split()]
RETURNED_CLASSES = {cls.__name__: cls for cls in (Costs, History, Options, Picture, Report)}


def list_methods(cls):
    """Return the functions behind the methods and properties that `cls` has from mplogic, except private ones."""
    members = [member for name, member in inspect.getmembers(cls) if not name.startswith("_") or name.endswith("__")]
    functions = [
        member.func if isinstance(member, cached_property) else getattr(member, "fget", member) for member in members
    ]
    return [f for f in functions if inspect.isroutine(f) and str(getattr(f, "__module__", "")).startswith("mplogic")]


@pytest.mark.parametrize("name", [*EXPORTED_NAMES, *RETURNED_CLASSES])
def test_signature_and_help_work_on_a_public_name_and_its_methods(name):
    target = RETURNED_CLASSES.get(name) or getattr(mplogic, name)
    for function in [target, *list_methods(target)] if inspect.isclass(target) else [target]:
        assert str(inspect.signature(function)).startswith("(")
        assert function.__name__ in pydoc.render_doc(function, renderer=pydoc.plaintext)


@pytest.mark.parametrize("name", api.__all__)
def test_a_public_function_documents_each_parameter_of_its_signature(name):
    function = getattr(mplogic, name)
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
    assert [name for name in names if f" {name}: " not in function.__doc__] == []
