# Three workers and a one-off job, for trying a cluster on one machine:
#   head -c 32 /dev/urandom | base64 > cluster.key
#   docker compose up -d
#   docker compose run --rm --user "$(id -u)" job svd gen:lowrank:100000x500 -k 10
# The workers see neither the input nor the output; both pass through the job's container.
x-manyfold: &manyfold
  image: manyfold
  build: {context: .., dockerfile: deploy/Dockerfile}
  secrets: [key]

services:
  seed:
    <<: *manyfold
    command: [worker, --listen, ":7946"]
    environment: {MANYFOLD_KEY_FILE: /run/secrets/key}
    stop_grace_period: 30s
  worker:
    <<: *manyfold
    command: [worker, --listen, ":7946", --join, "seed:7946"]
    environment: {MANYFOLD_KEY_FILE: /run/secrets/key}
    stop_grace_period: 30s
    deploy: {replicas: 2}
  job:
    <<: *manyfold
    profiles: [job]
    environment: {MANYFOLD_KEY_FILE: /run/secrets/key, MANYFOLD_JOIN: "seed:7946", MANYFOLD_WORKERS: "3"}
    working_dir: /data
    volumes: [".:/data"]

secrets:
  key: {file: cluster.key}
