# shellcheck shell=sh
# Comes before each script of this folder.

# refuse REASON [PATH] ends the script with one of the reasons in script.ts.
refuse() {
  printf '[refused %s]%s' "$1" "${2-}" >&2
  exit 3
}

# Says that it has come this far, and waits for a line from the server. Fails if the server has gone.
await_server() {
  printf '[waiting]' >&2
  read -r _
}

# macOS and BSD have another stat.
has_gnu_stat() { stat -c %s / >/dev/null 2>&1; }
size_of() { if has_gnu_stat; then stat -L -c %s "$1"; else stat -L -f %z "$1"; fi; }
mode_of() { if has_gnu_stat; then stat -L -c %a "$1"; else stat -L -f %Lp "$1"; fi; }
version_of() { { sha256sum 2>/dev/null || shasum -a 256; } <"$1" | cut -c 1-64; }

taken() { [ -e "./$1" ] || [ -L "./$1" ]; }

# Goes into a folder to write there, and makes it if need be.
enter_folder() {
  parent=$1
  until [ -e "$parent/" ] || [ -e "$parent" ]; do parent=${parent%/*}; done
  [ -d "$parent/" ] || refuse underFile
  { mkdir -p "$1" && cd "$1" && [ -w . ]; } || refuse unwritable
}
