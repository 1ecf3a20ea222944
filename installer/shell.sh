# shellcheck shell=sh
# For a start-up file: puts the shims first in a shell that bears an agent's marker, and leaves all others alone.
if [ -n "${LOOSELIPS_AGENT-}${CODEX_THREAD_ID-}${COPILOT_CLI-}${COPILOT_AGENT-}${CURSOR_AGENT-}${FACTORY_SESSION_ID-}${GEMINI_CLI-}${HERMES_SESSION_ID-}" ]; then
    # shellcheck source=installer/agent.sh
    . "$HOME/.looselips/agent.sh"
fi
