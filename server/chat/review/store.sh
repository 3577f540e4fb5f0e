# shellcheck shell=sh
# Comes before each script of this folder. Arguments: the store, from the home folder; its folder; the bytes of input.
store=$HOME/$1 folder=$2 input_bytes=$3 home=$HOME
shift 3

# Ends the script with one of the reasons in shell.ts.
refuse() {
  printf '[refused %s]' "$1" >&2
  exit 3
}
command -v git >/dev/null || refuse noGit

# Nothing of the user's git applies: no variable, config, hook or filter.
unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_NAMESPACE GIT_CONFIG \
  GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_CONFIG_GLOBAL GIT_DIFF_OPTS GIT_ATTR_SOURCE GIT_WORK_TREE CDPATH
export GIT_DIR="$store" HOME="$store" XDG_CONFIG_HOME="$store" GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 LC_ALL=C

# Counted, since not every driver can close a program's input.
read_input() { [ "$input_bytes" = 0 ] || head -c "$input_bytes"; }

# each LIST SCRIPT runs SCRIPT with batches of the paths in LIST as its arguments.
each() { [ ! -s "$1" ] || xargs -0 sh -c "$2" sh <"$1"; }

# Written by hand, so that it is the same whatever git's version and templates are. HEAD comes last: it makes it a store.
create_store() {
  (umask 077 && mkdir -p "$store/objects" "$store/refs" "$store/info") &&
    echo '* -text -eol -filter -ident -working-tree-encoding !diff' >"$store/info/attributes" &&
    printf '%s\n' '[core]' repositoryformatversion=0 logAllRefUpdates=false compression=1 protectNTFS=false \
      protectHFS=false '[gc]' auto=0 '[index]' version=4 skipHash=true >"$store/config" &&
    rm -f "$store/index" && echo 'ref: refs/heads/none' >"$store/HEAD"
}

enter_folder() {
  cd -P "$home" || refuse noHome
  home=$PWD
  # A folder that was deleted counts as an empty one, so that its files can be had back.
  if [ ! -e "$folder" ] && [ -s "$store/HEAD" ]; then folder=$store/empty && mkdir -p "$folder"; fi
  cd -P "$folder" 2>/dev/null || refuse noFolder
  case $home/ in "${PWD%/}"/*) refuse home ;; esac
  [ -s "$store/HEAD" ] || create_store || exit
  folder=$PWD
  cd -P "$store" || exit
  case $PWD/ in "$folder"/*) refuse store ;; esac
  cd "$folder" || exit
  export GIT_WORK_TREE="$folder"
  # The server runs one script at a time on a store, so a lock is that of one that was killed.
  if [ -e "$store/index.lock" ] || [ -e "$store/HEAD.lock" ]; then rm -f "$store/index.lock" "$store/HEAD.lock"; fi
}

# An empty folder for lists, which goes when the script does.
make_scratch() {
  export scratch="$store/scratch"
  trap 'rm -rf "$scratch"' EXIT
  rm -rf "$scratch" && mkdir "$scratch"
}
