# The server's image. From the top of the repository: docker build -f docker/Dockerfile -t sandterm-server .
ARG BASE_IMAGE=node:24-slim

# The slow stage. It reads only the two package files, so a change of source finds it in the cache.
FROM ${BASE_IMAGE} AS dependencies
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends g++ make python3 \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY package.json package-lock.json ./
# Added to the compiler's flags for SQLite, where it has to be compiled. -O0 builds much sooner and runs slower: for tests only.
ARG NATIVE_FLAGS=
# `prepare` would build, and the source is not here yet.
RUN npm pkg delete scripts.prepare \
 && CFLAGS="$NATIVE_FLAGS" CXXFLAGS="$NATIVE_FLAGS" JOBS=max npm ci --include=dev --no-audit --no-fund \
 && npm cache clean --force

FROM dependencies AS production
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
 && cd node_modules \
 && rm -rf node-pty/prebuilds/darwin-* node-pty/prebuilds/win32-* \
      better-sqlite3/deps better-sqlite3/build/Release/obj* better-sqlite3/build/Release/*.a

FROM dependencies AS build
COPY tsconfig.base.json ./
COPY scripts scripts
COPY server server
COPY supervisor supervisor
COPY web web
RUN npm run build && chmod +x dist/server/cli/main.js

FROM ${BASE_IMAGE}
# The data folder is open to group 0 as well, since Compose runs this as a root that has no capabilities.
RUN install -d -o 1000 -g 0 -m 770 /data && ln -s /app/dist/server/cli/main.js /usr/local/bin/sandterm
COPY --from=production /app/node_modules /app/node_modules
COPY package.json LICENSE Dockerfile.sandbox /app/
COPY --from=build /app/dist /app/dist

# There is no docker command in here, so terminals go through the engine's API.
ENV NODE_ENV=production SANDTERM_DATA_DIR=/data SANDTERM_HOST=0.0.0.0 SANDTERM_SANDBOX_DOCKER_EXEC=api
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 7777
# Whether TLS is on may stand in the config file, so both are tried. A certificate names the public host, not this address.
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "process.env.NODE_TLS_REJECT_UNAUTHORIZED = 0; const ask = (scheme) => fetch(`${scheme}://127.0.0.1:${process.env.SANDTERM_PORT || 7777}/healthz`); ask('http').catch(() => ask('https')).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["sandterm"]
CMD ["start"]
