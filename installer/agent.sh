# shellcheck shell=sh
# For a shell that an agent runs in: puts the shims first on PATH, and marks its calls as an agent's.
# shellcheck source=installer/path.sh
. "$HOME/.looselips/path.sh"
export LOOSELIPS_AGENT=1
