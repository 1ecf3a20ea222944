# Puts the looselips shims first on PATH, and keeps them there, since fish reads config.fish after conf.d.
function __looselips_shims_first --on-variable PATH
    set -l shims $HOME/.looselips/bin
    if test "$PATH[1]" != $shims
        set -l others
        for folder in $PATH
            test $folder = $shims; or set -a others $folder
        end
        set -gx PATH $shims $others
    end
end
__looselips_shims_first
