"""The entry point of synthesis: choosing the pipeline and the starting net, and finishing each net that it finds."""

from dataclasses import replace

from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.net.net import Net
from mplogic.spec.spec import Source, Spec, to_spec
from mplogic.synthesis.constraints import compute_net_rank_key, finalize_net, find_violations
from mplogic.synthesis.initial_net import accept_source_net, prove_initial_net, select_better_net
from mplogic.synthesis.options import Options


def compile_source(source: Source, options: Options, initial: Net | None) -> Net:
    """Return a verified net for `source` within the limits of `options`, starting from `initial` if it is given."""
    spec = to_spec(source)
    if options.cells and options.cells.notes:
        spec = replace(spec, notes=(*spec.notes, *options.cells.notes))
    if initial is not None:
        if not isinstance(initial, Net):
            raise InputError(f"{format_option('initial')} must be a net or its file, got {type(initial).__name__}")
        if options.optimize == "none":
            raise InputError(f"{format_option('initial')} cannot be combined with an unoptimized construction")
        options = replace(options, initial=prove_initial_net(spec, initial))
    search_options, published_keys = options, list[tuple[float, ...]]()
    if initial is None and isinstance(source, Net) and options.optimize != "none":
        search_options = replace(options, initial=accept_source_net(spec, source))

    def finish_net(net: Net) -> Net:
        net = select_better_net(net, search_options)
        net = replace(net, clock=spec.clock) if spec.clock else net
        net = replace(net, module=spec.module) if spec.module else net
        if net.report and spec.dont_care is not None:
            net = net.with_report(replace(net.report, partial_spec=spec))
        return finalize_net(net, options)

    def publish_net(net: Net) -> None:
        if options.on_improvement and net.report and net.report.verdict and not find_violations(net, options):
            net = finish_net(net)
            key = net.period, *compute_net_rank_key(net, options)
            if not published_keys or key < published_keys[0]:
                published_keys[:] = [key]
                options.on_improvement(net)

    search_options = replace(search_options, on_improvement=options.on_improvement and publish_net)
    return finish_net(_run_pipeline(spec, search_options, options.initial))


def _run_pipeline(spec: Spec, options: Options, initial: Net | None) -> Net:
    """Return the verified net of the pipeline for `spec`. The sequential one compiles `initial` instead, if given."""
    if spec.is_timed or options.timing == "stepped" or options.construction == "minsky":
        from mplogic.synthesis.sequential.pipeline import compile_sequential

        is_usable = initial and (initial.latency, initial.period) == (spec.latency, spec.period)
        spec = replace(to_spec(initial), reading=spec.reading, notes=spec.notes) if initial and is_usable else spec
        return compile_sequential(spec, options)
    from mplogic.synthesis.min_threshold import compile_above_min_threshold
    from mplogic.synthesis.pipeline import compile_combinational

    return compile_above_min_threshold(compile_combinational, spec, options)
