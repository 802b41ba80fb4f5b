"""The scene graph and the back ends that write it as SVG, TikZ, PNG or PDF, and the Graphviz interface."""
