# shellcheck shell=sh
# Does what sshd would have done for a session. It follows the variables that sshd cannot pass on.
# Argument: the sftp server.
case ${SSH_ORIGINAL_COMMAND-} in
  '') exec "$SHELL" -l ;;
  internal-sftp | 'internal-sftp ') exec "$1" ;;
  *) exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND" ;;
esac
