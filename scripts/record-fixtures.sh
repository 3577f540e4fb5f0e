#!/usr/bin/env bash
# Records what real programs print on an 80x24 terminal, into test/fixtures/recordings.
# Each runs in a throwaway container of the sandbox image, with no network, a cleared environment and a new home.
#
#   scripts/record-fixtures.sh [vim] [tmux] [htop] [claude]
set -euo pipefail

# press SECONDS KEYS: waits, then types.
press() { sleep "$1" && printf '%b' "$2"; }

# record COMMAND: runs it on a terminal, with this function's input as the keyboard.
record() { timeout 60 script --quiet --command "stty rows 24 cols 80; $1" /dev/null; }

record_vim() {
  { echo '# 日本語, é and 🙂 — a line long enough to wrap around the edge of an eighty column screen'; cat /etc/profile /etc/bash.bashrc; } >sample.sh
  {
    for keys in '\x04' '\x04' '\x15' ':vsplit\r' '/then\r' 'oecho 世界\x1b' 'Vjjd' ':set spell cursorline\r' 'gg' '\x05\x05\x19' ':qa!\r'; do
      press 0.4 "$keys"
    done
    sleep 1
  } | record "vim -N -c 'syntax on' -c 'set number hlsearch title mouse=a' sample.sh"
}

record_tmux() {
  {
    for keys in 'ls --color -l /etc\r' '\x02%' 'seq 60\r' '\x02"' 'ls --color --hyperlink /usr\r' '\x02[' '\x1b[A' q '\x02z' '\x02z' 'tmux kill-server\r'; do
      press 0.5 "$keys"
    done
    sleep 1
  } | record 'tmux -u'
}

record_htop() {
  {
    for keys in '\x1bOB' t h ' ' S '\x1bOB' q q; do press 0.6 "$keys"; done
    sleep 1
  } | record 'htop --delay 3'
}

# Talks to test/support/mock-anthropic.mjs, inside the same container.
record_claude() {
  echo "{\"hasCompletedOnboarding\":true,\"projects\":{\"$PWD\":{\"hasTrustDialogAccepted\":true}}}" >~/.claude.json
  node /tmp/mock-anthropic.mjs >/dev/null &
  export ANTHROPIC_BASE_URL=http://127.0.0.1:8787 ANTHROPIC_AUTH_TOKEN=made-up-key CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  {
    sleep 8
    for prompt in 'mock:say **Bold**, `code`, 世界 and [a link](https://example.com)' 'mock:slow 200 5' 'mock:bash touch note' '' /exit; do
      press 2.5 "$prompt"
      press 0.5 '\r'
    done
    sleep 2
  } | record 'claude --permission-mode default'
}

root=$(cd "$(dirname "$0")/.." && pwd)
(($#)) || set -- vim tmux htop claude
for program in "$@"; do
  docker run --rm --interactive --init --network none --hostname sandbox "${IMAGE:-sandterm-sandbox}" \
    env -i HOME=/tmp/home PATH=/usr/local/bin:/usr/bin:/bin SHELL=/bin/bash LANG=C.UTF-8 \
    TERM=xterm-256color COLORTERM=truecolor \
    bash -c "mkdir ~; cat >/tmp/mock-anthropic.mjs; $(declare -f); record_$program" \
    <"$root/test/support/mock-anthropic.mjs" >"$root/test/fixtures/recordings/$program.bin"
done
