//! The proxy and the authority that a publisher's own config names. Our proxy takes them over, and the tool is led to
//! ours in a way that none of its settings can undo.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;

use crate::entry::shim::Launch;
use crate::install::canary::NOWHERE;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{bytes, exec, home};
use crate::tools::ini::Ini;
use crate::tools::options::Parsed;
use crate::tools::publish::Publisher;

/// What is not set here is left to the usual variables.
#[derive(Default)]
pub struct Network {
    proxy: Option<String>,
    no_proxy: Option<String>,
    authority: Option<PathBuf>,
}

impl Network {
    pub fn of(publisher: Publisher, args: &[OsString], context: &Context) -> anyhow::Result<Self> {
        let parsed = publisher.table().options.parse(args);
        match publisher {
            Publisher::Cargo => of_cargo(args, &parsed, context),
            Publisher::Pnpm => of_pnpm(&parsed, context),
            Publisher::Bun => of_bun(&parsed, context),
            Publisher::Poetry => of_poetry(&parsed, context),
            _ => Ok(Self::default()),
        }
    }

    /// Puts these settings in the variables from which our proxy takes its way to the server.
    pub fn apply_to(self, context: &mut Context) {
        if let Some(proxy) = self.proxy {
            ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"]
                .iter()
                .for_each(|name| context.set(name, &proxy));
        }
        if let Some(list) = self.no_proxy {
            context.set("no_proxy", list);
        }
        if let Some(file) = self.authority {
            context.set("CARGO_HTTP_CAINFO", file);
        }
    }
}

/// `args` are the call's, with any alias expanded. `bundle` holds the authority of the proxy at `url`.
pub fn lead_to_proxy(publisher: Publisher, args: &[OsString], url: &str, bundle: &str, launch: &mut Launch) {
    // A variable wins over a file. An option wins over both, but shows the proxy's login to `ps`, so it is used only
    // against another option.
    let mentions = |word: &str| args.iter().any(|arg| arg.as_encoded_bytes().to_ascii_lowercase().contains_str(word));
    let mut options = Vec::new();
    match publisher {
        Publisher::Cargo => {
            launch.env.push(("CARGO_HTTP_PROXY", url.into()));
            if mentions("--config") {
                options.push(format!("--config=http.proxy={}", toml::Value::from(url)));
                options.push(format!("--config=http.cainfo={}", toml::Value::from(bundle)));
            }
        }
        Publisher::Pnpm => {
            let variables = [
                ("pnpm_config_https_proxy", url),
                ("pnpm_config_http_proxy", url),
                ("pnpm_config_no_proxy", NOWHERE),
                ("pnpm_config_noproxy", NOWHERE),
                ("PNPM_CONFIG_HTTPS_PROXY", url),
                ("PNPM_CONFIG_HTTP_PROXY", url),
                ("PNPM_CONFIG_NO_PROXY", NOWHERE),
                ("PNPM_CONFIG_NOPROXY", NOWHERE),
            ];
            launch.env.extend(variables.map(|(name, value)| (name, value.into())));
            if mentions("proxy") {
                remove_options(publisher, &["https-proxy", "http-proxy", "no-proxy"], &mut launch.args);
                options.extend([format!("--https-proxy={url}"), format!("--http-proxy={url}")]);
                options.push(format!("--no-proxy={NOWHERE}"));
            }
        }
        Publisher::Bun => {
            remove_options(publisher, &["cafile"], &mut launch.args);
            options.push(format!("--cafile={bundle}"));
        }
        _ => {}
    }
    let end = launch.args.iter().position(|arg| arg == "--").unwrap_or(launch.args.len());
    launch.args.splice(end..end, options.into_iter().map(OsString::from));
}

/// From version 12, pnpm is a native program. A project may pin another version than the one that is installed.
pub fn pnpm_runs_on_node(args: &[OsString], context: &Context) -> anyhow::Result<bool> {
    let said = exec::output(exec::helper("pnpm", &in_folder_of_pnpm(args, context))?.arg("--version"), b"");
    let said = said.context("cannot ask pnpm for its version")?;
    let major = said.lines().next_back().and_then(|version| version.split_str(".").next()).unwrap_or_default();
    Ok(crate::sys::text::parsed::<u32>(major).is_some_and(|major| major < 12))
}

fn in_folder_of_pnpm(args: &[OsString], context: &Context) -> Context {
    let folder = text(&Publisher::Pnpm.table().options.parse(args), "dir").unwrap_or_default();
    Context { cwd: context.path(folder), ..context.clone() }
}

fn remove_options(publisher: Publisher, names: &[&str], args: &mut Vec<OsString>) {
    for given in publisher.table().options.parse(args).options.into_iter().rev() {
        if names.contains(&given.name) {
            args.drain(given.words.start..given.words.end.min(args.len()));
        }
    }
}

fn of_cargo(args: &[OsString], parsed: &Parsed, context: &Context) -> anyhow::Result<Network> {
    // Returns the value, and where it is set. `cargo config` is unstable, and fails for a key that is not set.
    let ask = |key: &str| -> anyhow::Result<Option<(String, PathBuf)>> {
        let mut cargo = exec::helper("cargo", context)?;
        cargo.args(args.first().filter(|first| first.as_encoded_bytes().starts_with(b"+")));
        for given in parsed.options.iter().filter(|given| given.name == "config") {
            cargo.arg("--config").arg(bytes::os(&given.value));
        }
        cargo.env("RUSTC_BOOTSTRAP", "1").args(["-Zunstable-options", "config", "get", "--show-origin", key]);
        let done = exec::run(&mut cargo, b"")?;
        if done.stderr.contains_str("is not set") {
            return Ok(None);
        }
        anyhow::ensure!(done.status.success(), exec::Failed::of("cargo config", &done));
        let line = done.stdout.to_str()?.lines().next().unwrap_or_default();
        let (setting, origin) = line.rsplit_once(" # ").context("cargo named no origin")?;
        let value = setting.split_once(" = ").context("cargo gave no value")?.1.parse::<toml::Value>();
        // The error would quote the value, which may hold a password.
        let value = value.ok_because("a plainer error follows").context("cargo's answer is not TOML")?;
        Ok(value.as_str().map(|value| (value.into(), origin.into())))
    };
    let proxy = ask("http.proxy").context("cannot ask cargo for its proxy")?.map(|(proxy, _)| proxy);
    // A path in a config starts from the folder that holds `.cargo`.
    let located = |(file, origin): (String, PathBuf)| match origin.ancestors().nth(2) {
        Some(folder) if origin.is_absolute() => folder.join(file),
        _ => context.path(file),
    };
    let authority = ask("http.cainfo").context("cannot ask cargo for its authority")?.map(located);
    Ok(Network { proxy: proxy.or_else(|| proxy_of_git(context)), no_proxy: None, authority })
}

/// cargo falls back on this before the variables.
fn proxy_of_git(context: &Context) -> Option<String> {
    let mut git = exec::helper("git", context).ok_because("git is not installed")?;
    let proxy = exec::output(git.args(["config", "--global", "http.proxy"]), b"").ok_because("it is not set")?;
    Some(proxy.trim().to_str_lossy().into())
}

fn of_pnpm(parsed: &Parsed, context: &Context) -> anyhow::Result<Network> {
    let context = &Context { cwd: context.path(text(parsed, "dir").unwrap_or_default()), ..context.clone() };
    let listed = exec::output(exec::helper("pnpm", context)?.args(["config", "list", "--json"]), b"");
    let listed: serde_json::Value = serde_json::from_slice(&listed.context("cannot ask pnpm for its proxy")?)?;
    let told = |key: &str| listed[key].as_str().map(String::from);
    let given = |option: &str| text(parsed, option).or_else(|| text(parsed, &format!("config.{option}")));
    // pnpm follows a proxy that is set here, and leaves it out of its list.
    let npmrc = home::read_if_present(&home::user_home()?.join(".npmrc"))?.unwrap_or_default();
    let npmrc = Ini::flat(&npmrc.to_str_lossy());
    let in_npmrc = |key: &str| npmrc.get("", key);
    let proxy = given("https-proxy").or_else(|| told("httpsProxy")).or_else(|| in_npmrc("https-proxy"));
    let no_proxy = given("no-proxy").or_else(|| told("noProxy")).or_else(|| in_npmrc("no-proxy"));
    Ok(Network {
        proxy: proxy.or_else(|| told("proxy")).or_else(|| in_npmrc("proxy")),
        no_proxy: no_proxy.or_else(|| in_npmrc("noproxy")),
        authority: given("cafile").or_else(|| told("cafile")).map(|file| context.path(file)),
    })
}

/// bun takes its proxy from the variables alone, and has no command that shows its config.
fn of_bun(parsed: &Parsed, context: &Context) -> anyhow::Result<Network> {
    let (folder, home) = (context.path(text(parsed, "cwd").unwrap_or_default()), home::user_home()?);
    let mut authority = text(parsed, "cafile");
    for file in [folder.join("bunfig.toml"), folder.join(".npmrc"), home.join(".bunfig.toml"), home.join(".npmrc")] {
        if authority.is_none() {
            authority = authority_in(&file)?;
        }
    }
    Ok(Network { authority: authority.map(|file| folder.join(file)), ..Network::default() })
}

fn authority_in(config: &Path) -> anyhow::Result<Option<String>> {
    let content = home::read_if_present(config)?.unwrap_or_default();
    if config.ends_with(".npmrc") {
        return Ok(Ini::flat(&content.to_str_lossy()).get("", "cafile"));
    }
    let settings = content.to_str_lossy().parse::<toml::Table>().ok_because("bun reports that, and sends nothing");
    Ok(settings.and_then(|settings| settings.get("install")?.get("cafile")?.as_str().map(String::from)))
}

/// poetry takes its proxy from the variables alone.
fn of_poetry(parsed: &Parsed, context: &Context) -> anyhow::Result<Network> {
    let context = &Context { cwd: context.path(text(parsed, "directory").unwrap_or_default()), ..context.clone() };
    let mut authority = text(parsed, "cert");
    if let (None, Some(repository)) = (&authority, text(parsed, "repository")) {
        // Only the whole list shows this setting.
        let list = exec::output(exec::helper("poetry", context)?.args(["config", "--list", "--no-ansi"]), b"");
        let list = list.context("cannot ask poetry for its authority")?;
        let path = Ini::flat(&list.to_str_lossy()).get("", &format!("certificates.{repository}.cert"));
        authority = path.map(|path| path.trim_matches('"').into());
    }
    Ok(Network { authority: authority.map(|file| context.path(file)), ..Network::default() })
}

fn text(parsed: &Parsed, option: &str) -> Option<String> {
    parsed.value(option).map(|value| value.to_str_lossy().into())
}
