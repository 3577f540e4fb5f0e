# shellcheck shell=sh
# Waits for an entrypoint, once for each start. Arguments: the folder for notes, and how many tenths of a second.
# Prints `ran`, with its variables, an empty one, and this script's own; or `exit CODE` or `busy`, with its output.
notes=$1 tenths=$2
# The container may be older than the setting.
[ -n "${SANDTERM_ENTRYPOINT-}" ] || exit 0
until [ -e "$notes/variables" ] || [ -s "$notes/code" ] || [ -e "$notes/awaited" ] || [ "$tenths" -le 0 ]; do
  sleep 0.1 || { sleep 1; tenths=$((tenths - 9)); }
  tenths=$((tenths - 1))
done
mkdir -p "$notes" && true >"$notes/awaited"
if [ -e "$notes/variables" ]; then
  echo ran
  cat "$notes/variables"
  printf '\0'
  cat "/proc/$$/environ"
  exit 0
fi
if [ -s "$notes/code" ]; then echo "exit $(cat "$notes/code")"; else echo busy; fi
# Its last words may still be on their way.
sleep 0.2
cat "$notes/output"
exit 0
