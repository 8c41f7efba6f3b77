# Build from the project's root: docker build -f ops/Dockerfile -t copyhound .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/copyhound && /opt/copyhound/bin/pip install --no-cache-dir "/source[service]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home copyhound && install -d -o copyhound /var/cache/copyhound
COPY --from=build /opt/copyhound /opt/copyhound
ENV PATH=/opt/copyhound/bin:$PATH COPYHOUND_CACHE=/var/cache/copyhound
USER 10001
ENTRYPOINT ["copyhound"]
CMD ["--help"]
