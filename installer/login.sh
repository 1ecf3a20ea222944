# shellcheck shell=sh
# For a login profile: puts the shims first in the shells that an agent's host starts, and leaves all others alone.
# Some hosts read the profile before they set their marker, so the name of the parent process counts too.
case "${CODEX_THREAD_ID:+codex}${COPILOT_CLI:+copilot}${COPILOT_AGENT:+copilot}${CURSOR_AGENT:+agent}${FACTORY_SESSION_ID:+droid}${HERMES_SESSION_ID:+hermes}${LOOSELIPS_AGENT:+agent}$(
    readlink "/proc/$PPID/exe" 2>/dev/null || ps -o comm= -p "$PPID" 2>/dev/null
)" in
codex* | copilot* | agent* | droid* | hermes* | */codex | */copilot | */droid)
    # shellcheck source=installer/agent.sh
    . "$HOME/.looselips/agent.sh"
    ;;
esac
