//! Links the binary statically at a fixed address where glibc allows, which saves a shim most of its start-up.
//!
//! Rust's own switch for that is a compiler flag, which a crate cannot set and `cargo install` does not carry. So the
//! linker is shown a folder in which the C libraries' names lead to their static archives.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::process::Command;

pub fn statically(out: &Path) -> Result<(), Box<dyn Error>> {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let archive = |name: &str| {
        let printed = Command::new("cc").arg(format!("-print-file-name=lib{name}.a")).output().ok()?;
        let path = String::from_utf8(printed.stdout).ok()?;
        Path::new(path.trim()).is_absolute().then(|| format!("{:?}", path.trim()))
    };
    let is_native_glibc = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("-linux-gnu");
    let is_static_already = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let archives: Option<Vec<String>> = ["c", "m", "gcc", "gcc_eh"].into_iter().map(archive).collect();
    let Some(archives) = archives.filter(|_| is_native_glibc && !is_static_already) else { return Ok(()) };

    let folder = out.join("static");
    std::fs::create_dir_all(&folder)?;
    // Before glibc 2.34, the last four were libraries of their own.
    let parts: Vec<String> = ["pthread", "dl", "rt", "util"].into_iter().filter_map(archive).chain(archives).collect();
    for name in ["c", "m", "gcc_s", "pthread", "dl", "rt", "util"] {
        std::fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({})", parts.join(" ")))?;
    }
    let link = |argument: &str| println!("cargo::rustc-link-arg-bins={argument}");
    [&format!("-L{}", folder.display()), "-static", "-no-pie", "-Wl,-z,max-page-size=0x200000"]
        .into_iter()
        .for_each(link);
    // The standard library only looks for this, and without it starts children by the slower fork.
    link("-Wl,--undefined=posix_spawn_file_actions_addchdir_np");
    if setting("CARGO_CFG_TARGET_ARCH") == "x86_64" {
        println!("cargo::rustc-cfg=early_start");
        link("-Wl,--entry=looselips_start");
        link("-Wl,--wrap=_dl_get_origin");
        // mold and gold, which a user may have chosen, take no such script.
        let has_usual_linker =
            setting("RUSTC_LINKER").is_empty() && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
        if has_usual_linker && setting("PROFILE") == "release" {
            std::fs::write(out.join("hot.ld"), hot_functions_first())?;
            link(&format!("-T{}", out.join("hot.ld").display()));
        }
    }
    Ok(())
}

/// A short call runs a twelfth of the code. Kept together, that takes a third fewer page faults.
fn hot_functions_first() -> String {
    let of_shims = ["looselips_start", "main", "*looselips5early", "*looselips5entry4shim", "*looselips4exec"];
    let exact = include_str!("hot-functions.txt").lines().filter(|line| !line.starts_with('#'));
    // Another build may give a function another hash. Without it, a name also matches other uses of a generic one.
    let stems: BTreeSet<&str> = exact.clone().filter_map(|name| Some(&name[..name.rfind("17h")? + 3])).collect();
    let rule = |name| format!("*(.text.{name}* .text.unlikely.{name}*)\n");
    let rules: String = of_shims.into_iter().chain(exact).chain(stems).map(rule).collect();
    format!("SECTIONS {{ .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n")
}
