//! Hands a plain `git status` to the real git before the C library has started.
//!
//! glibc's start-up asks the processor about itself dozens of times, and in a virtual machine each question traps:
//! together they cost a third of a short git call. So the static x86-64 build is entered here. Anything at all
//! unusual falls through to the C library and to `main`, which alone decides what is guarded.
//!
//! There is no heap and no thread-local storage yet. Nothing here may allocate, panic or move a large value.

#![expect(unsafe_code, reason = "the process entry point")]

use std::arch::{asm, naked_asm};
use std::ffi::{CStr, c_char};

const READLINK: usize = 89;
const EXECVE: usize = 59;
const NO_SUCH_FILE: isize = -2;
/// For more bytes than this, `memcpy` consults the size of the processor's cache, which is not known yet.
const LONGEST_COPY: usize = 128;

/// One of the linker's notes on a function, such as `memcpy`, that has a variant for each kind of processor.
#[repr(C)]
struct Variant {
    slot: *mut usize,
    _kind: usize,
    choose: extern "C" fn() -> usize,
}

unsafe extern "C" {
    static __rela_iplt_start: Variant;
    static __rela_iplt_end: Variant;
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn looselips_start() {
    naked_asm!("mov rdi, rsp", "call {}", "xor edx, edx", "jmp _start", sym pass_through)
}

/// glibc reads /proc at start-up to learn where the program is, which only `dlopen` needs. This is its "unknown".
#[unsafe(no_mangle)]
extern "C" fn __wrap__dl_get_origin() -> isize {
    -1
}

/// `stack` holds the number of arguments, the arguments, a null, the environment and a null.
unsafe extern "C" fn pass_through(stack: *mut *const c_char) {
    // SAFETY: the kernel lays the stack out so, with NUL-terminated strings.
    unsafe {
        // The compiler may call memcpy anywhere. Knowing nothing of the processor yet, glibc chooses the variants
        // that run on all, and it chooses again when it starts.
        let mut variant = &raw const __rela_iplt_start;
        while variant < &raw const __rela_iplt_end {
            (*variant).slot.write_volatile(((*variant).choose)());
            variant = variant.add(1);
        }
        let strings = |list: *mut *const c_char| (0..).map(move |at| *list.add(at)).take_while(|text| !text.is_null());
        let bytes = |text| CStr::from_ptr(text).to_bytes();
        let (argv, environment) = (stack.add(1), stack.add((*stack).addr() + 2));
        let mut args = strings(argv).map(bytes);
        if !args.next().is_some_and(|program| program == b"git" || program.ends_with(b"/git"))
            || !looselips::tools::git::is_plainly_silent(args)
        {
            return;
        }
        // The mark sends a call that some wrapper hands back through the full search, which ends loops.
        let mut marked = [std::ptr::null(); 256];
        marked[0] = looselips::TRAIL_MARK.as_ptr();
        let search = strings(environment).find_map(|variable| bytes(variable).strip_prefix(b"PATH="));
        let mut folders = search.unwrap_or_default().split(|byte| *byte == b':');
        let mut path = [0u8; LONGEST_COPY];
        for (at, variable) in strings(environment).enumerate() {
            if at + 2 >= marked.len() || bytes(variable).starts_with(looselips::TRAIL_MARK.to_bytes()) {
                // Under a git that we started, PATH begins with our mirror of its programs, which leads to the real one.
                if folders.next().is_some_and(|first| join(&mut path, first, looselips::MIRRORED_GIT)) {
                    system_call(EXECVE, path.as_ptr().cast(), argv.cast(), environment.cast());
                }
                return;
            }
            marked[at + 1] = variable;
        }
        let (name, mut is_behind_shim) = (*argv, false);
        for folder in folders {
            let mut target = [0u8; 256];
            if !join(&mut path, folder, c"/git") {
                return;
            }
            let length = system_call(READLINK, path.as_ptr().cast(), target.as_mut_ptr().cast(), target.len() as _);
            if length > 0 && target[..length as usize].ends_with(b"looselips") {
                is_behind_shim = true;
            } else if is_behind_shim && length != NO_SUCH_FILE {
                *argv = path.as_ptr().cast();
                system_call(EXECVE, *argv, argv.cast(), marked.as_ptr().cast());
                *argv = name;
                return;
            }
        }
    }
}

/// Returns whether `folder` is absolute and the whole fits.
fn join(path: &mut [u8; LONGEST_COPY], folder: &[u8], ending: &CStr) -> bool {
    let ending = ending.to_bytes_with_nul();
    let fits = folder.starts_with(b"/") && folder.len() + ending.len() <= path.len();
    if fits {
        path[..folder.len()].copy_from_slice(folder);
        path[folder.len()..][..ending.len()].copy_from_slice(ending);
    }
    fits
}

unsafe fn system_call(number: usize, first: *const c_char, second: *const u8, third: *const u8) -> isize {
    let result;
    // SAFETY: this is Linux's calling convention on x86-64. The caller vouches for the arguments.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") first, in("rsi") second, in("rdx") third, out("rcx") _, out("r11") _)
    };
    result
}
