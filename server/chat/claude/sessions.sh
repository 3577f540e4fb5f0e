# shellcheck shell=sh
# Looks at Claude Code's conversations, and changes nothing. $1 is one of:
#   names            the paths of the transcripts, newest first
#   open             the notes that running processes keep, each with its sessionId
#   heads PATH...    for each: "#PATH", and a few lines with its folder, titles, first messages and last time
#   tail PATH BYTES  the end of a transcript
cd "${CLAUDE_CONFIG_DIR:-$HOME/.claude}" 2>/dev/null || exit 0
what=$1
shift
case $what in
names)
  find projects/ -mindepth 2 -maxdepth 2 -type f -name '*.jsonl' -exec ls -t {} + 2>/dev/null | head -n 20000
  ;;
open)
  for note in sessions/*.json; do
    pid=${note#*/}
    pid=${pid%.json}
    [ -f "$note" ] || continue
    kill -0 "$pid" 2>/dev/null || continue
    # A killed process leaves its note, and another may have its pid by now.
    if [ -r "/proc/$pid/stat" ] && grep -q '"procStart"' "$note"; then
      grep -q "\"procStart\":\"$(sed 's/.*) //' "/proc/$pid/stat" | cut -d ' ' -f 20)\"" "$note" || continue
    fi
    head -c 4096 "$note"
    echo
  done
  ;;
heads)
  for file; do
    printf '#%s\n' "$file"
    { head -c 1048576 "$file" && echo && tail -c 262144 "$file"; } | LC_ALL=C awk '
      /^[{]"type":"(custom-title|ai-title|last-prompt)"/ { titles[substr($0, 10, 2)] = substr($0, 1, 4000); next }
      !/"type":"(user|assistant)"/ { next }
      !cwd && match($0, /"cwd":"([^"\\]|\\.)*"/) { cwd = substr($0, RSTART, RLENGTH) }
      match($0, /"timestamp":"[^"]*"/) { time = substr($0, RSTART, RLENGTH) }
      /"type":"user"/ && !/"isMeta":true/ && length($0) < 16000 && prompts++ < 4 { print }
      END {
        for (kind in titles) print titles[kind]
        if (cwd && time) print substr("{\"type\":\"place\"," cwd "," time "}", 1, 8000)
      }'
  done
  ;;
tail) tail -c "$2" "$1" ;;
esac
