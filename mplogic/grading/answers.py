"""Grade one answer. An error in it gives the verdict "unreadable", and never stops the others."""

import re
from dataclasses import replace

from mplogic.base.errors import InputError, MissingDependencyError, MplogicError
from mplogic.formats.native.listing.reader import Listing, find_sink_units, read_listing
from mplogic.formats.source_file import SourceFile
from mplogic.grading.answer_key import AnswerKey
from mplogic.grading.documents import extract_text
from mplogic.grading.results import Grade
from mplogic.grading.uploads import Upload
from mplogic.net.net import Net


def read_upload(upload: Upload, encoding: str | None) -> str | InputError:
    """Return the text of `upload`, or the error that prevents reading it."""
    try:
        return extract_text(upload.name, upload.read_bytes(), encoding) if upload.read_bytes else str(upload.source)
    except InputError as error:
        return error


def grade_upload(key: AnswerKey, upload: Upload, encoding: str | None) -> Grade:
    """Return the grade of `upload` as one answer."""
    return grade_answer(
        key, upload.name, upload.source if isinstance(upload.source, Net) else read_upload(upload, encoding)
    )


def grade_answer(key: AnswerKey, name: str, answer: Net | str | InputError) -> Grade:
    """Return the grade of `answer`: a net, its text, or the error from reading the file `name`."""
    if isinstance(answer, InputError):
        return Grade(name, "unreadable", error=answer)
    try:
        return replace(key.grade_listing(name, _parse_answer(key, name, answer)), text=str(answer))
    except MissingDependencyError:
        raise
    except MplogicError as error:
        return Grade(name, "unreadable", text=str(answer), error=error)


def _parse_answer(key: AnswerKey, name: str, answer: Net | str) -> Listing:
    if isinstance(answer, Net):
        # `answer` may come from a listing without an `outputs` line, whose outputs are its sink units.
        sinks = find_sink_units((unit.name, [synapse.source for synapse in unit.synapses]) for unit in answer.units)
        return Listing(answer, (), len(answer.outputs) >= len(key.outputs) or list(answer.outputs) != sinks)
    if re.match(r'\s*\{\s*"', answer):
        from mplogic.formats.native.net_json import read_net_json

        return Listing(read_net_json(SourceFile(name, answer.encode(errors="replace"))), (), has_declared_outputs=True)
    return read_listing(answer, name, key.input_denominator)
