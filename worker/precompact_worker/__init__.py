"""Background work: the refresh job, summarizers, the Celery app and the embedded runner."""
