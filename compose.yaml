# This file has not been tested with a Docker engine. See docs/operations.md.
services:
  ragvet:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:7248:7248"]
    environment:
      RAGVET_DB: postgresql://ragvet@postgres/ragvet
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      RAGVET_WEBHOOK_URL:
      RAGVET_WEBHOOK_SECRET:
      RAGVET_SLACK_URL:
    volumes: ["ragvet:/home/ragvet"]
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ragvet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "ragvet"]
      interval: 2s
      retries: 30
volumes:
  ragvet:
  postgres:
