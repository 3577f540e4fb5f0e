# shellcheck shell=sh
# Runs in the sandbox, as GIT_SSH_COMMAND: the ssh that git would have run, through the proxy.
exec sh -c "$(git config core.sshCommand || echo ssh) \"\$@\"" ssh -o "ProxyCommand=$SANDTERM_PROXY_COMMAND" "$@"
