# shellcheck shell=sh
# Limits the size of files to 0 for every process in sight, as the argument says: soft, hard, or none to undo soft.
# It acts as each process's own user, since rootless and nested engines cannot give CAP_SYS_RESOURCE.
case $1 in
  none) pending='0  *[^0 ]' ;;
  soft) pending='[^0 ]' ;;
  hard) pending='[^ ]*  *[^0 ]' ;;
esac
# Only a process whose real, effective and saved ids agree can be changed. That leaves out sudo, but not what it runs.
id_of() { sed -nE "s/^$1:\s+([0-9]+)\s+\1\s+\1\s.*/\1/p" "/proc/$2/status" 2>/dev/null; }
# A process may fork before its turn, so this goes round until it finds none to change.
for _ in 1 2 3 4 5 6 7 8 9 10; do
  files=$(grep -ls "^Max file size  *$pending" /proc/[0-9]*/limits)
  changed=
  for file in $files; do
    pid=${file#/proc/} && pid=${pid%/limits}
    uid=$(id_of Uid "$pid") gid=$(id_of Gid "$pid")
    if [ -z "$uid" ] || [ -z "$gid" ]; then continue; fi
    case $1 in
      none) limit=$(sed -nE 's/^Max file size +\S+ +(\S+).*/\1/p' "$file"): ;;
      soft) limit=0: ;;
      hard) limit=0:0 ;;
    esac
    setpriv --ruid "$uid" --rgid "$gid" --keep-groups prlimit --pid "$pid" --fsize="$limit"
    changed=1
  done
  [ "$changed" ] || { echo "[done]"; exit; }
done
