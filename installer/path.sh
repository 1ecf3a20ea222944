# shellcheck shell=sh
# Puts the looselips shims first on PATH. Being somewhere on it is not enough.
case "$PATH" in
"$HOME/.looselips/bin:"*) ;;
*) export PATH="$HOME/.looselips/bin:$PATH" ;;
esac
