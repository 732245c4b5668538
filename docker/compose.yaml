# illumap on one machine, with PostgreSQL. docs/deployment.md explains it.
name: illumap

x-settings: &settings
  ILLUMAP_TOKEN: ${ILLUMAP_TOKEN:?choose a token, and put it in docker/.env}
  ILLUMAP_SEARCH_URL: http://search:8750
  ILLUMAP_SURROGATE_URL: http://surrogate:8750
  ILLUMAP_CFD_URL: http://cfd:8750
  ILLUMAP_PHENOTYPE_URL: http://phenotype:8750
  ILLUMAP_ORIGINS: ${ILLUMAP_ORIGINS:-}
  ILLUMAP_SOLVERS: ${ILLUMAP_SOLVERS:-}

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile

x-container: &container
  pull_policy: never
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    <<: *settings
    ILLUMAP_DATABASE_URL: postgresql://illumap@postgres:5432/illumap
    ILLUMAP_AUTO_MIGRATE: "false"
    PGPASSWORD: &password ${DATABASE_PASSWORD:?choose a password, and put it in docker/.env}
  depends_on:
    migrate: {condition: service_completed_successfully}

x-web: &web
  <<: *container
  stop_grace_period: 70s  # for the requests that wait
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8750/readyz')"]
    interval: 10s
    start_period: 60s

services:
  studio:
    <<: *web
    image: illumap-studio:0.1.0
    build: {<<: *build, args: {SERVICE: studio}}
    environment: *settings
    ports: ["${ILLUMAP_LISTEN:-127.0.0.1:8750}:8750"]
  search:
    <<: *web
    image: illumap-search:0.1.0
    build: {<<: *build, args: {SERVICE: search}}
  surrogate:
    <<: *web
    image: illumap-surrogate:0.1.0
    build: {<<: *build, args: {SERVICE: surrogate}}
  cfd:
    <<: *web
    image: illumap-cfd:0.1.0
    build: {<<: *build, args: {SERVICE: cfd}}
  phenotype:
    <<: *web
    image: illumap-phenotype:0.1.0
    build: {<<: *build, args: {SERVICE: phenotype}}

  search-worker:
    <<: *container
    image: illumap-search:0.1.0
    command: [illumap, worker, search]
  surrogate-worker:
    <<: *container
    image: illumap-surrogate:0.1.0
    command: [illumap, worker, surrogate]
  phenotype-worker:
    <<: *container
    image: illumap-phenotype:0.1.0
    command: [illumap, worker, phenotype]
  cfd-worker:
    <<: *container
    image: illumap-cfd:0.1.0
    command: [illumap, worker, cfd]
    scale: ${CFD_WORKERS:-2}
  cfd-gpu-worker:
    <<: *container
    profiles: [gpu]
    image: illumap-cfd-cuda:0.1.0
    build: {<<: *build, target: cuda, args: {SERVICE: cfd, REQUIREMENTS: cfd-cuda}}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  migrate:
    <<: *container
    image: illumap-search:0.1.0
    command: [illumap, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: illumap
      POSTGRES_PASSWORD: *password
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]  # while it creates the database, it listens on a socket alone
      interval: 2s
      start_period: 60s

volumes:
  store:
