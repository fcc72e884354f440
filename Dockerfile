FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/precompact \
    && /opt/precompact/bin/pip install --no-cache-dir -c constraints.txt ".[serve]"

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 precompact
COPY --from=build /opt/precompact /opt/precompact
ENV PATH=/opt/precompact/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/precompact
ENTRYPOINT ["precompact"]
CMD ["worker"]
