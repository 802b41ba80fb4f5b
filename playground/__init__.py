"""The playground: a static site that runs mplogic in the browser. `python -m playground` builds it."""
