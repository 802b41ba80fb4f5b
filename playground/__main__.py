"""Build the playground, a static site that runs mplogic in the browser. It needs pip, npm and Node.js."""

import argparse
import contextlib
import sys
from pathlib import Path

from playground.build import BuildError, build_site
from playground.server import FileServer


def main() -> None:
    parser = argparse.ArgumentParser("python -m playground", description=__doc__)
    parser.add_argument(
        "directory", nargs="?", type=Path, default=Path("build/playground"), help="(default: build/playground)"
    )
    parser.add_argument(
        "--serve", nargs="?", type=int, const=8000, metavar="PORT", help="then serve it on loopback (default: 8000)"
    )
    arguments = parser.parse_args()
    if not 0 <= (arguments.serve or 0) < 1 << 16:
        parser.error(f"PORT must be between 0 and 65535, got {arguments.serve}")
    try:
        build_site(arguments.directory)
        print(f"wrote {arguments.directory}; any web server can host a copy of it")
        if arguments.serve is not None:
            with FileServer(arguments.directory, arguments.serve) as server, contextlib.suppress(KeyboardInterrupt):
                print(f"open {server.url} (Ctrl-C stops the server)", flush=True)
                server.serve_forever()
    except (BuildError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
