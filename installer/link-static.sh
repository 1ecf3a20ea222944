#!/bin/sh
# Cargo runs rustc through this. Where the C library allows, it links the looselips binary statically at a fixed
# address, which saves a shim most of its start-up. RUSTFLAGS cannot: it would also reach the proc-macro crates.
case " $* " in
*" --crate-name looselips "*" --crate-type bin "*)
    if [ "$(uname -s)" = Linux ] && [ -f "$(cc -print-file-name=libc.a)" ]; then
        case "$(uname -m) $(cc -dumpmachine) $* " in
        *" --target "* | *musl*) ;;
        "x86_64 "*) set -- "$@" --cfg early_start -C link-arg=-Wl,--entry=looselips_start ;;
        esac
        # Without that symbol, which it only looks for, the standard library starts children by the slower fork.
        exec "$@" -C target-feature=+crt-static -C relocation-model=static -C link-arg=-Wl,-z,max-page-size=0x200000 \
            -C link-arg=-Wl,--undefined=posix_spawn_file_actions_addchdir_np
    fi
    ;;
esac
exec "$@"
