"""Opens the store that the settings name."""

from precompact_store.connect import connect
from precompact_store.log import Log
from precompact_store.payloads import PayloadFolder
from precompact_worker.settings import Settings


def open_log(settings: Settings) -> Log:
    folder = PayloadFolder(settings.payload_url, settings.namespace) if settings.payload_url else None
    return Log(connect(settings.url, namespace=settings.namespace, timeout=settings.store_timeout), folder)
