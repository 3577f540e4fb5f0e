# shellcheck shell=sh disable=SC2154
# Prints the last snapshot's id, and how the folder differs from it. The argument is a folder to leave out, or empty.
# The input is entries for the index: git looks into a nested repository only once the index has a path in it.
enter_folder

# The ignore rules of the repository that the folder is in. Those from above it count where they name no path.
inherited_rules() {
  up=$folder
  until [ -e "$up/.git" ]; do
    up=${up%/*}
    case $up in '' | "$home") return ;; esac
    [ ! -f "$up/.gitignore" ] || set -- "$up/.gitignore" "$@"
  done
  [ $# = 0 ] || sed -e 's,^\*\*/,,' -e '/\/[^[:space:]]/d' -e '/^\*[[:space:]]*$/d' "$@"
  [ ! -f "$up/.git/info/exclude" ] || cat "$up/.git/info/exclude"
}
{
  inherited_rules
  case $1 in "$folder"/*) printf '\n%s\n' "${1#"$folder"}" | sed 's/[][*?\\ ]/\\&/g' ;; esac
} >"$store/info/exclude"

[ "$input_bytes" = 0 ] || read_input | git update-index -z --index-info || exit
read -r last <"$store/HEAD"
printf '%s\0' "$last"
git status --porcelain -z --untracked-files=all --ignored=matching --no-renames --ignore-submodules && exit
# A damaged index or HEAD is made anew by the next scan.
rm -f "$store/HEAD"
exit 1
