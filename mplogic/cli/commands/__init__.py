"""One module per command.

A module's docstring is the command's help text, with the examples last. `add_arguments(parser)` declares its arguments,
and `run_command(arguments)` returns its exit status.
"""
