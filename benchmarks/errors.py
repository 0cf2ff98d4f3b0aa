"""The benchmarks' one exception."""


class BenchmarkError(Exception):
    """A figure could not be had. The message is fit to show without a traceback."""
