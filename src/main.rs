//! One binary, many names: argv[0] says whether it is a shim, a helper that git or gh runs, or the CLI.
//!
//! There is no Rust `main`, because its start-up ignores SIGPIPE and reopens closed standard streams, and the real
//! tool would inherit both.

#![no_main]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[expect(unsafe_code, reason = "the C entry point")]
#[unsafe(no_mangle)]
extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes `argc` valid, NUL-terminated strings.
    let arg = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*argv.add(index)) }.to_bytes()).to_owned();
    looselips::run((0..argc as usize).map(arg).collect()).into()
}
