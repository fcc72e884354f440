"""What `celery -A precompact_worker worker` loads."""

from precompact_worker.app import create_app
from precompact_worker.settings import load_settings

app = create_app(load_settings())
