"""What `celery -A precompact_worker worker` loads."""

from precompact_policies.errors import PrecompactError
from precompact_worker.app import create_app
from precompact_worker.settings import load_settings

try:
    app = create_app(load_settings())
except PrecompactError as error:  # Celery would print a traceback.
    raise SystemExit(f"Error: {type(error).__name__}: {error}") from None
