# For fish: puts the shims first in a shell that an agent's host starts, and leaves all others alone.
# Some hosts start a login shell before they set their marker, so the name of the parent process counts too.
if status is-login
    set -l parent (sh -c 'ps -o comm= -p $(ps -o ppid= -p "$1")' - $fish_pid 2>/dev/null)
    string match -qr '(^|/)(codex|copilot|droid)$' -- "$parent"; and set -gx LOOSELIPS_AGENT 1
end
if test -n "$LOOSELIPS_AGENT$CODEX_THREAD_ID$COPILOT_CLI$COPILOT_AGENT$CURSOR_AGENT$FACTORY_SESSION_ID$GEMINI_CLI$HERMES_SESSION_ID"
    source $HOME/.looselips/path.fish
    set -gx LOOSELIPS_AGENT 1
    set -q LOOSELIPS_PROJECT; or set -gx LOOSELIPS_PROJECT $PWD
end
