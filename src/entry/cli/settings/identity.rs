//! The preset `me`: patterns for the user's own home path, host name and email.

use std::path::Path;

use anyhow::ensure;

use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{exec, home};

pub const PRESET: &str = "me";
/// Containers and CI have these, so they name nobody and stand in many files.
const SHARED_HOMES: [&str; 8] = ["root", "user", "runner", "node", "ubuntu", "vscode", "app", "home"];
const SHARED_HOSTS: [&str; 3] = ["localhost", "ubuntu", "debian"];

pub fn patterns() -> anyhow::Result<Vec<String>> {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    let patterns: Vec<String> =
        [of_home(&home::user_home()?), of_host(&host), of_email(&email()?)].into_iter().flatten().collect();
    ensure!(!patterns.is_empty(), "the home path and the host name here name nobody, and git has no user.email");
    Ok(patterns)
}

/// Empty if git has none.
fn email() -> anyhow::Result<String> {
    let git = exec::helper("git", &Context::of_this_process()).ok_because("without git there is no email to guard");
    let Some(mut git) = git else { return Ok(String::new()) };
    let printed = exec::output(git.args(["config", "--default", "", "--get", "user.email"]), b"")?;
    Ok(String::from_utf8_lossy(printed.trim_ascii()).into())
}

fn of_home(home: &Path) -> Option<String> {
    let name = home.file_name()?.to_str()?;
    (!SHARED_HOMES.contains(&name)).then(|| format!(r"{}(?![\w-])", regex::escape(&home.to_string_lossy())))
}

/// A name that may be an ordinary word counts only as a prompt or an address has it.
fn of_host(full_name: &str) -> Option<String> {
    let name = full_name.split('.').next().filter(|name| !name.is_empty() && !SHARED_HOSTS.contains(name))?;
    let is_word = name.chars().all(char::is_alphabetic) || name.len() < 6;
    let name = regex::escape(name);
    Some(if is_word {
        format!(r"(?i)\w@{name}(?:\.local)?(?![\w-]|\.\w)")
    } else {
        format!(r"(?i)(?<![\w-]){name}(?![\w-])")
    })
}

/// A forge's stand-in address is meant to be public.
fn of_email(email: &str) -> Option<String> {
    (email.contains('@') && !email.contains("noreply"))
        .then(|| format!(r"(?i)(?<![\w.+-]){}(?![\w-])", regex::escape(email)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::pattern::Pattern;

    fn matches(pattern: Option<String>, text: &str) -> bool {
        Pattern::try_from(pattern.unwrap()).unwrap().is_match(text)
    }

    #[test]
    fn a_host_name_that_is_a_word_counts_only_after_a_user() {
        assert!(matches(of_host("laptop.local"), "ines@laptop:~$ ls") && !matches(of_host("laptop"), "on a laptop"));
        assert!(matches(of_host("ines-mbp.local"), "Darwin Ines-MBP.local 24"));
    }

    #[test]
    fn what_names_nobody_gives_no_pattern() {
        assert_eq!(
            [of_home("/root".as_ref()), of_host("localhost"), of_email("1+a@users.noreply.github.com")],
            [None, None, None]
        );
        assert!(!matches(of_home("/home/ann".as_ref()), "/home/anna/notes"));
    }
}
