# The whole service on one machine. It has no default password:
#
#     (umask 077; ops/new-passwords > .env)
#     docker compose up --build --detach --wait
#
# Every port is published on loopback only. docs/operations.md has the settings.
name: copyhound

x-settings: &settings
  COPYHOUND_REDIS_URL: redis://:${COPYHOUND_REDIS_PASSWORD:?see the top of compose.yaml}@redis:6379/0
  COPYHOUND_S3_ENDPOINT: http://minio:9000
  COPYHOUND_S3_ACCESS_KEY: ${COPYHOUND_S3_ACCESS_KEY:?see the top of compose.yaml}
  COPYHOUND_S3_SECRET_KEY: ${COPYHOUND_S3_SECRET_KEY:?see the top of compose.yaml}
  COPYHOUND_BUCKETS: ${COPYHOUND_BUCKETS:-uploads}
  COPYHOUND_WATCH: ${COPYHOUND_WATCH:-}
  COPYHOUND_DESCRIPTORS: ${COPYHOUND_DESCRIPTORS:-all}
  COPYHOUND_TRIAL: ${COPYHOUND_TRIAL:-false}

x-copyhound: &copyhound
  build: {context: ., dockerfile: ops/Dockerfile}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: [cache:/var/cache/copyhound]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment: *settings
  depends_on:
    buckets: {condition: service_completed_successfully}

x-worker: &worker
  <<: *copyhound
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8751/readyz', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 10m

services:
  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command:
      - redis-server
      - --port
      - "6379"
      - --dir
      - /data
      - --requirepass
      - ${COPYHOUND_REDIS_PASSWORD:?see the top of compose.yaml}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${COPYHOUND_REDIS_MEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${COPYHOUND_REDIS_PASSWORD:?see the top of compose.yaml}
    ports: [127.0.0.1:8748:6379]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      start_period: 5m

  minio:
    # A maintained build of MinIO. Any S3 store will do, but for the notifications.
    image: pgsty/silo:RELEASE.2026-10-26T00-00-00Z
    restart: unless-stopped
    command: [server, /data, --address, "0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: ${COPYHOUND_S3_ACCESS_KEY:?see the top of compose.yaml}
      MINIO_ROOT_PASSWORD: ${COPYHOUND_S3_SECRET_KEY:?see the top of compose.yaml}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_API_SYNC_EVENTS: "on"
      MINIO_NOTIFY_REDIS_ENABLE_COPYHOUND: "on"
      MINIO_NOTIFY_REDIS_ADDRESS_COPYHOUND: redis:6379
      MINIO_NOTIFY_REDIS_PASSWORD_COPYHOUND: ${COPYHOUND_REDIS_PASSWORD:?see the top of compose.yaml}
      MINIO_NOTIFY_REDIS_KEY_COPYHOUND: copyhound:notifications
      MINIO_NOTIFY_REDIS_FORMAT_COPYHOUND: access
      MINIO_NOTIFY_REDIS_QUEUE_DIR_COPYHOUND: /events
    ports: [127.0.0.1:8749:9000]
    volumes: [minio:/data, minio-events:/events]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 5s
      start_period: 1m

  buckets:
    <<: *copyhound
    restart: "no"
    command: [prepare-buckets]
    depends_on:
      redis: {condition: service_healthy}
      minio: {condition: service_healthy}

  extract:
    <<: *worker
    command: [worker, extract, --host, 0.0.0.0, --port, "8751"]

  index:
    <<: *worker
    command: [worker, index, --host, 0.0.0.0, --port, "8751"]

  verify:
    <<: *worker
    command: [worker, verify, --host, 0.0.0.0, --port, "8751"]

  console:
    <<: *copyhound
    command: [console, --host, 0.0.0.0, --port, "8750"]
    environment:
      <<: *settings
      COPYHOUND_CONSOLE_ADMIN_TOKEN: ${COPYHOUND_CONSOLE_ADMIN_TOKEN:?see the top of compose.yaml}
    ports: [127.0.0.1:8750:8750]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/healthz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    command:
      - --config.file=/etc/copyhound/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: [127.0.0.1:9090:9090]
    volumes:
      - prometheus:/prometheus
      - ./ops/prometheus:/etc/copyhound:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:11.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${COPYHOUND_GRAFANA_PASSWORD:?see the top of compose.yaml}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/copyhound/dashboard.json
    ports: [127.0.0.1:3000:3000]
    volumes:
      - grafana:/var/lib/grafana
      - ./ops/grafana/datasources.yml:/etc/grafana/provisioning/datasources/copyhound.yml:ro
      - ./ops/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/copyhound.yml:ro
      - ./ops/grafana/dashboard.json:/etc/copyhound/dashboard.json:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s

volumes:
  cache:
  grafana:
  minio:
  minio-events:
  prometheus:
  redis:
