# shellcheck shell=sh
# For a start-up file: puts the shims first in a shell that an agent's host or `looselips run` started, and leaves all
# others alone. LOOSELIPS_AGENT by itself only says who is calling: such a shell gets back the shims that it started
# with, and that /etc/profile has taken away. Only Linux can tell that it had none.
if [ -n "${LOOSELIPS_AGENT:+${LOOSELIPS_PROJECT-}}${CODEX_THREAD_ID-}${COPILOT_CLI-}${COPILOT_AGENT-}${CURSOR_AGENT-}${FACTORY_SESSION_ID-}${GEMINI_CLI-}${HERMES_SESSION_ID-}" ] ||
    { [ -n "${LOOSELIPS_AGENT-}" ] && { [ ! -r "/proc/$$/environ" ] || grep -qF /.looselips/bin "/proc/$$/environ"; }; }; then
    # shellcheck source=installer/agent.sh
    . "$HOME/.looselips/agent.sh"
fi
