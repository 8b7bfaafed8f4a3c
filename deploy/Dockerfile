# One image for every service and the CLI. From the repository's root: docker build -f deploy/Dockerfile -t seaway .

FROM python:3.12-slim-bookworm AS build
COPY --from=ghcr.io/astral-sh/uv:0.13.15 /uv /usr/local/bin/uv
ENV UV_PROJECT_ENVIRONMENT=/opt/seaway
WORKDIR /build
COPY pyproject.toml uv.lock README.md ./
COPY schemas schemas
COPY shared shared
COPY services services
RUN uv sync --locked --no-dev --no-editable

FROM python:3.12-slim-bookworm
# Spark's scripts need ps. tini reaps the processes that Spark leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/seaway seaway \
    && install -d -o seaway -g seaway /var/lib/seaway /var/cache/seaway /checkpoints /data
COPY --from=build /opt/seaway /opt/seaway
ENV PATH=/opt/seaway/bin:$PATH PYTHONUNBUFFERED=1 SEAWAY_HOME=/var/lib/seaway SEAWAY_DOWNLOADS=/var/cache/seaway
USER 10001:10001
WORKDIR /var/lib/seaway
EXPOSE 8080
ENTRYPOINT ["tini", "--"]
CMD ["seaway", "--help"]
