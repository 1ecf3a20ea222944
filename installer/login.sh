# shellcheck shell=sh
# For a login profile: puts the shims first in the shells that an agent's host starts, and leaves all others alone.
# Some hosts read the profile before they set their marker, so the name of the parent process counts too.
case "$(readlink "/proc/$PPID/exe" 2>/dev/null || ps -o comm= -p "$PPID" 2>/dev/null)" in
codex* | copilot* | agent* | droid* | hermes* | */codex | */copilot | */droid) export LOOSELIPS_AGENT=1 LOOSELIPS_PROJECT="${LOOSELIPS_PROJECT:-$PWD}" ;;
esac
# shellcheck source=installer/shell.sh
. "$HOME/.looselips/shell.sh"
