# shellcheck shell=sh disable=SC2154,SC2016
# The input is paths to delete, each after a D, entries to write, each after a W, and paths to make private, after a P.
mkdir -p "$folder" 2>/dev/null || refuse noFolder
enter_folder
make_scratch || exit
export GIT_INDEX_FILE="$scratch/index"
read_input >"$scratch/orders" || exit
each "$scratch/orders" '
  for order; do
    case $order in
      D*) printf "./%s\0" "${order#?}" >&3 ;;
      W*) printf "%s\0" "${order#?}" >&4 ;;
      P*) printf "./%s\0" "${order#?}" >&5 ;;
    esac || exit
  done' 3>"$scratch/delete" 4>"$scratch/write" 5>"$scratch/private" || exit

git update-index -z --index-info <"$scratch/write" || exit
# This fails if the store lacks a file, before any is touched.
git write-tree >/dev/null || refuse pruned

each "$scratch/delete" 'rm -f "$@"' || status=1
git checkout-index --all --force || status=1
each "$scratch/private" 'chmod go= "$@"' || status=1
each "$scratch/delete" 'for path; do printf "%s\0" "${path%/*}"; done | xargs -0 rmdir -p' 2>/dev/null
exit "${status:-0}"
