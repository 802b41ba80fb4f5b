// A step of the build, run by Node.js in the staging directory. It starts the same Python as the browser does, so the
// bytecode and the examples that it writes do not depend on the Python of the machine that builds.

import loadHighs from "highs";
import { loadPyodide } from "pyodide";

const [pyodide, highs] = await Promise.all([loadPyodide(), loadHighs()]);
pyodide.registerJsModule("highs_js", highs);
pyodide.mountNodeFS("/staging", process.cwd());
try {
  pyodide.runPython(`
import sys
sys.path.insert(0, "/staging/packages")
sys.dont_write_bytecode = False
from pathlib import Path
from playground.engine.startup import start_engine
start_engine()
from playground.engine import precomputation
precomputation.write_examples(Path("/staging/assets/examples"))
precomputation.write_colours(Path("/staging/assets/colours.css"))
precomputation.write_bytecode(Path("/staging/pyc"))
`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
