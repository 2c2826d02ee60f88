"""gputap: always-on GPU telemetry. This is the only module that applications may import."""

__all__ = ["__version__", "link_spans"]

__version__ = "0.1.0"


def link_spans() -> None:
    """Make GPU work a child of the OpenTelemetry span under which it is launched.

    Call it once, at start-up; further calls do nothing. It is harmless in a process that gputap
    does not trace. Where it cannot work, it logs a warning and changes nothing.
    """
    try:
        from gputap._publisher import start
    except ImportError as error:  # OpenTelemetry's API is the application's to bring.
        import logging

        logging.getLogger("gputap").warning(
            "GPU work will not be linked to spans (%s); install opentelemetry-sdk", error
        )
    else:
        start()
