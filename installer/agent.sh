# shellcheck shell=sh
# For a shell that an agent runs in: puts the shims first on PATH, and marks its calls as an agent's.
# shellcheck source=installer/path.sh
. "$HOME/.looselips/path.sh"
# The project's terms then hold after a `cd` out of it.
export LOOSELIPS_AGENT=1 LOOSELIPS_PROJECT="${LOOSELIPS_PROJECT:-$PWD}"
