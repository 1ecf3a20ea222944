#!/bin/sh
# Cargo runs rustc through this. It links the looselips binary statically at a fixed address where the C library
# allows, which halves what a shim adds to every call. RUSTFLAGS cannot: it would also reach the proc-macro crates.
case " $* " in
*" --crate-name looselips "*" --crate-type bin "*)
    if [ "$(uname -s)" = Linux ] && [ -f "$(cc -print-file-name=libc.a)" ]; then
        exec "$@" -C target-feature=+crt-static -C relocation-model=static
    fi
    ;;
esac
exec "$@"
