# `docker compose up` builds both images, serves on this machine's loopback and prints the link. See docs/deploy.md.
name: sandterm

services:
  server:
    image: sandterm-server
    pull_policy: never
    build:
      context: .
      dockerfile: docker/Dockerfile
      args: [BASE_IMAGE, NATIVE_FLAGS]
    depends_on:
      sandbox-image:
        condition: service_completed_successfully
    ports:
      - 127.0.0.1:${SANDTERM_PORT:-7777}:${SANDTERM_PORT:-7777}
    # Any other SANDTERM_* setting goes here too. One with no value is taken from your shell, or from .env.
    environment:
      SANDTERM_PORT: ${SANDTERM_PORT:-7777}
      SANDTERM_SANDBOX: docker
      SANDTERM_SANDBOX_DOCKER_EXEC: api
      SANDTERM_SANDBOX_SUPERVISOR_IMAGE: sandterm-server
      SANDTERM_SANDBOX_NETWORK:
      SANDTERM_PUBLIC_URL:
      SANDTERM_PREVIEWS_URL:
      SANDTERM_AUTH_OIDC_CLIENT_SECRET:
      SANDTERM_SECRETS_KEY:
      SANDTERM_GATEWAY_API_KEY:
      SANDTERM_GATEWAY_UPSTREAM:
      SANDTERM_GATEWAY_DAILY_TOKENS:
    volumes:
      - data:/data
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    # The socket's group differs from host to host, and whoever holds the socket is root there anyway.
    user: "0:0"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: [/tmp]
    init: true
    restart: unless-stopped
    # The health check is the image's own.
  # Only builds the image and exits. The server starts the sandboxes, one container for each user.
  sandbox-image:
    image: sandterm-sandbox
    pull_policy: never
    build:
      context: .
      dockerfile: Dockerfile.sandbox
      args: [BASE_IMAGE]
    command: ["true"]
    network_mode: none

volumes:
  data:
