"""Read a `.json` file, which is a net file or a netlist of Yosys."""

from mplogic.formats.native.net_json import decode_net_file
from mplogic.formats.native.strict_json import parse_json
from mplogic.formats.source_file import SourceFile
from mplogic.spec.spec import Source


def read_json_file(file: SourceFile) -> Source:
    document = parse_json(file.text, file.name)
    if isinstance(document, dict) and "modules" in document and "format" not in document:
        from mplogic.formats.netlists.verilog.yosys_json import read_yosys_json

        return read_yosys_json(file, document)
    return decode_net_file(file, document)
