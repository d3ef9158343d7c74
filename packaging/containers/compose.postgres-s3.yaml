# Adds PostgreSQL and an S3 store to compose.yaml. See docs/containers.md.
#
#   docker compose --file compose.yaml --file compose.postgres-s3.yaml up --detach

services:
  appkiln:
    depends_on:
      postgres:
        condition: service_healthy
      create-bucket:
        condition: service_completed_successfully
    environment:
      APPKILN_DATABASE_URL: postgres://appkiln:${POSTGRES_PASSWORD:?set it in .env}@postgres/appkiln
      APPKILN_STORAGE_URL: s3://appkiln/main
      APPKILN_SECRET_KEY: ${SECRET_KEY:?set it in .env}
      AWS_ENDPOINT: http://s3:8333
      AWS_ALLOW_HTTP: "true"
      AWS_ACCESS_KEY_ID: appkiln
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}
    networks: [proxy, storage]

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: appkiln
      POSTGRES_DB: appkiln
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [storage]
    security_opt: [no-new-privileges]
    healthcheck:
      # Over TCP, because the temporary server that creates the database has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=appkiln]
      interval: 5s
      start_period: 60s

  s3:
    image: &seaweedfs docker.io/chrislusf/seaweedfs:4.18
    restart: unless-stopped
    stop_grace_period: 60s
    # Only the S3 gateway asks for credentials, so the other parts listen on loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: appkiln
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes:
      - s3:/data
    networks: [storage]
    security_opt: [no-new-privileges]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  # Creates the bucket. One that exists keeps its files.
  create-bucket:
    image: *seaweedfs
    depends_on:
      s3:
        condition: service_healthy
    network_mode: service:s3
    entrypoint: [sh, -c]
    command: ["echo 's3.bucket.create -name appkiln' | weed shell -master=127.0.0.1:9333"]
    cap_drop: [ALL]
    security_opt: [no-new-privileges]

networks:
  # It has no route to the outside, and Caddy is not on it.
  storage:
    internal: true

volumes:
  postgres:
  s3:
