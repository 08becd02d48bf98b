# Both base images, and all packages, exist for amd64 and arm64.

# The PostGIS project's own image is for amd64 only.
FROM postgres:15-bookworm AS database
RUN apt-get update \
    && apt-get install -y --no-install-recommends "postgresql-$PG_MAJOR-postgis-3" \
    && rm -rf /var/lib/apt/lists/* \
    && echo 'CREATE DATABASE airflow;' >/docker-entrypoint-initdb.d/airflow.sql

FROM python:3.14-slim-bookworm AS waypost
# osmium's wheel needs the system's XML parser.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/*
ARG EXTRAS=celery,fab
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt "/src[$EXTRAS]" \
    && install /src/scripts/generate-secrets.sh /usr/local/bin/generate-secrets \
    && useradd --uid 50000 --create-home waypost \
    && install -d -o waypost /var/lib/waypost /run/waypost
USER waypost
WORKDIR /var/lib/waypost
ENV WAYPOST_HOME=/var/lib/waypost WAYPOST_CONFIG=/etc/waypost/waypost.toml
CMD ["waypost", "--help"]
