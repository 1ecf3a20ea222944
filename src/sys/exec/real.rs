//! Finds the real tool behind the shim.
//!
//! Another wrapper on PATH (mise, asdf, a second looselips) may hand the call straight back. So each hop notes in the
//! environment which program it tried, and a call that comes back goes on to the next. The note never says that a
//! call was checked: gh starts git, and git starts git.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, ensure};

use crate::sys::errors::Harmless;
use crate::sys::text;

const TRAIL: &str = "LOOSELIPS_TRAIL";
/// A wrapper may change both the process and the arguments. This many calls of one tool inside each other is a loop.
const SUSPICIOUS_DEPTH: usize = 12;
const MAX_DEPTH: usize = 48;

pub struct Real {
    pub path: PathBuf,
    name: String,
    trail: String,
    /// Whether a shim has handed on this very call before, in this very process.
    pub came_back: bool,
}

impl Real {
    pub fn find(name: &str, args: &[OsString]) -> anyhow::Result<Self> {
        let (process, call) = (std::process::id().to_string(), hash(args));
        let trail = std::env::var(TRAIL).ok_because("with no trail, this is the first hop").unwrap_or_default();
        let (depth, came_back, mut tried) = match trail.split(' ').collect::<Vec<_>>()[..] {
            [tool, depth, by, of, ref tried @ ..] if tool == name => {
                let depth = text::parsed::<usize>(depth).unwrap_or(0) + 1;
                let is_same_call = by == process || of == call || depth >= SUSPICIOUS_DEPTH;
                (depth, by == process && of == call, if is_same_call { tried.to_vec() } else { Vec::new() })
            }
            _ => (0, false, Vec::new()),
        };
        ensure!(depth < MAX_DEPTH, "found no real `{name}` on PATH, only wrappers that call each other");
        let mut last = None;
        let untried =
            candidates(name).inspect(|path| last = Some(path.clone())).find(|path| !tried.contains(&&*hash(path)));
        let path = untried
            .or(last)
            .with_context(|| format!("`{name}` is not installed: there is none on PATH behind the shim"))?;
        let this_try = hash(&path);
        tried.push(&this_try);
        Ok(Self {
            trail: format!("{name} {depth} {process} {call} {}", tried.join(" ")),
            path,
            name: name.into(),
            came_back,
        })
    }

    /// argv[0] is the full path, since some tools find their own files by it. Those that print it get their name.
    pub fn argv0(&self) -> OsString {
        if self.name == "git" { self.path.clone().into() } else { self.name.clone().into() }
    }

    pub fn note(&self) -> (&'static str, OsString) {
        (TRAIL, self.trail.clone().into())
    }
}

/// Each `name` on PATH that is not a shim: those behind the shims first, then those before.
fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    let found = which::which_in_all(name.to_string(), Some(search), ".");
    let mut found = found.ok_because("the caller says that the tool is not installed").into_iter().flatten();
    let before: Vec<PathBuf> = found.by_ref().take_while(|path| !is_looselips(path)).collect();
    found.filter(|path| !is_looselips(path)).chain(before)
}

/// Whether `path` is this program, or a link to another copy of it.
pub fn is_looselips(path: &Path) -> bool {
    let identity = |path: &Path| {
        let file = path.metadata().ok_because("what cannot be looked at cannot be run either")?;
        Some((file.dev(), file.ino()))
    };
    static OWN: OnceLock<Option<(u64, u64)>> = OnceLock::new();
    let own = || {
        *OWN.get_or_init(|| {
            identity(
                &std::env::current_exe().ok_because("a shim is then known by its link, and the trail ends any loop")?,
            )
        })
    };
    path.read_link().ok_because("it need not be a link").is_some_and(|target| target.ends_with("looselips"))
        || identity(path).is_some_and(|it| Some(it) == own())
}

fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
