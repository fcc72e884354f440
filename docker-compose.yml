# docker compose up --scale worker=3
# PRECOMPACT_TOKEN=... docker compose --profile serve up    (adds the HTTP API and the inspector)
name: precompact

x-precompact: &precompact
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

# A variable with no value is passed on only if it is set.
x-store: &store
  PRECOMPACT_URL: redis://redis:6379/0
  PRECOMPACT_NAMESPACE:

services:
  redis:
    image: redis:7.4-alpine
    # The log is the only copy of a conversation, so Redis must keep it on disk and never evict it.
    command: [redis-server, --appendonly, "yes", --appendfsync, everysec, --maxmemory-policy, noeviction]
    restart: unless-stopped
    ports:
      - "127.0.0.1:${PRECOMPACT_REDIS_PORT:-6379}:6379"
    volumes:
      - redis-data:/data
    healthcheck:
      # redis-cli also exits with 0 while the server is still loading.
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 2s
      retries: 15
      start_period: 2m

  worker:
    <<: *precompact
    command: [worker]
    # A worker gives its running folds 60 s to finish.
    stop_grace_period: 75s
    environment:
      <<: *store
      PRECOMPACT_MODEL:
      PRECOMPACT_SUMMARIZER_WINDOW:
      PRECOMPACT_SUMMARIZER_TIMEOUT:
      PRECOMPACT_SUMMARIZER_CONCURRENCY:
      PRECOMPACT_SUMMARIZER_RPM:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:

  serve:
    <<: *precompact
    profiles: [serve]
    command: [serve, --host, 0.0.0.0, --port, "8700"]
    ports:
      - "127.0.0.1:8700:8700"
    environment:
      <<: *store
      PRECOMPACT_TOKEN:
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8700/health')"]
      interval: 10s
      timeout: 5s

volumes:
  redis-data:
