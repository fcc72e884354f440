"""structlog events, sent through the standard "precompact" logger. The host's set-up is left alone.

Events hold ids, counts and durations: never message text, and never a URL's credentials.
"""

import logging

import structlog

standard_logger = logging.getLogger("precompact")
standard_logger.addHandler(logging.NullHandler())

logger: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    standard_logger,
    processors=[structlog.stdlib.filter_by_level, structlog.processors.JSONRenderer()],
    wrapper_class=structlog.stdlib.BoundLogger,
    context_class=dict,
).bind()
