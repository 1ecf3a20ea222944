//! rclone's remotes. One that the user's own config defines goes by its name; any other, by what it is.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Address, Ini, Lookup, Remote, Unreadable};
use crate::model::destination::{Destination, Reach};
use crate::sys::errors::Harmless;

/// The settings in which backends keep their server's address.
const SERVER_KEYS: [&str; 4] = ["endpoint", "url", "host", "sas_url"];
/// Backends whose paths begin with a bucket.
const WITH_BUCKETS: [&str; 7] = ["s3", "b2", "gcs", "google cloud storage", "azureblob", "swift", "storj"];
/// rclone itself fails on aliases that name each other.
const MOST_ALIASES: usize = 8;

/// `name,key=value:path`. The name of a remote that is made on the spot is `:TYPE`.
struct Spec {
    name: String,
    parameters: Vec<(String, String)>,
    path: String,
}

/// A remote's settings, from all the places that may give them.
struct Settings<'a> {
    spec: &'a Spec,
    config: &'a Ini,
    lookup: &'a Lookup<'a>,
}

pub fn local_path(word: &[u8], lookup: &Lookup) -> Option<Vec<u8>> {
    let Some(spec) = Spec::of(&word.to_str_lossy()) else { return Some(word.into()) };
    let config = config(lookup).ok_because("rclone does not start without its config either")?;
    let Spec { path, .. } = on_this_machine(spec, &config, lookup)?;
    Some(if path.is_empty() { ".".into() } else { path.into() })
}

/// Whether `copy_links` is set for one of the call's places on this machine.
pub fn copies_links(lookup: &Lookup) -> bool {
    let config = config(lookup).ok_because("rclone does not start without its config either").unwrap_or_default();
    lookup.parsed.operands().any(|word| {
        let word = word.to_str_lossy();
        let local = match Spec::of(&word) {
            Some(spec) => on_this_machine(spec, &config, lookup),
            None => Some(Spec::of_path(&word)),
        };
        let value = local.and_then(|spec| Settings { spec: &spec, config: &config, lookup }.get("copy_links"));
        value.is_some_and(|value| !["false", "f", "0"].contains(&&*value.to_lowercase()))
    })
}

/// The folder on this machine that a remote of the type `local` or `alias` may be.
fn on_this_machine(mut spec: Spec, config: &Ini, lookup: &Lookup) -> Option<Spec> {
    for _ in 0..MOST_ALIASES {
        let settings = Settings { spec: &spec, config, lookup };
        let behind = match &*settings.kind() {
            "local" => return Some(spec),
            "alias" => format!("{}/{}", settings.get("remote")?, spec.path),
            _ => return None,
        };
        let Some(next) = Spec::of(&behind) else { return Some(Spec::of_path(&behind)) };
        spec = next;
    }
    None
}

pub fn remote(word: &str, lookup: &Lookup) -> Remote {
    let Some(spec) = Spec::of(word) else { return Address::of("rclone", word).reaching(Err(Unreadable(word.into()))) };
    // `trust` takes no space, and what precedes an `@` for a login.
    let mut address = Address { scheme: "rclone", bucket: spec.name.replace([' ', '@'], "_"), key: spec.path.clone() };
    let config = match config(lookup) {
        Ok(config) => config,
        Err(unreadable) => return address.reaching(Err(unreadable)),
    };
    let settings = Settings { spec: &spec, config: &config, lookup };
    let kind = settings.kind();
    let in_bucket = Address::of("rclone", &spec.path);
    let has_buckets = WITH_BUCKETS.contains(&&*kind);
    let bucket = if has_buckets { &*in_bucket.bucket } else { "" };

    let server = SERVER_KEYS.iter().find_map(|key| settings.get(key)).map(|endpoint| lookup.server(&endpoint));
    let destination = match server {
        Some(server) if server.reach == Reach::Local || settings.is_redefined() => server.with_path(bucket),
        None if settings.is_redefined() => {
            Destination::bucket("rclone", format!(":{}/{bucket}", kind.replace(' ', "")).trim_end_matches('/'), "")
        }
        _ => address.on_own_service(),
    };
    // A store knows its bucket's name already.
    if has_buckets {
        address.key = in_bucket.key;
    }
    address.reaching(Ok(vec![destination]))
}

/// An encrypted config has no settings that can be read, and its remotes go by their names.
fn config(lookup: &Lookup) -> Result<Ini, Unreadable> {
    if let Some(file) = lookup.option("config") {
        return Ok(Ini::flat(&lookup.text(&PathBuf::from(file))?));
    }
    let mut text = lookup.text(&lookup.path("XDG_CONFIG_HOME", ".config").join("rclone/rclone.conf"))?;
    if text.is_empty() {
        text = lookup.text(&lookup.in_home(".rclone.conf"))?;
    }
    Ok(Ini::flat(&text))
}

impl Spec {
    /// A plain path has the settings of a remote named `local`.
    fn of_path(path: &str) -> Self {
        let path = path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(path);
        Self { name: "local".into(), parameters: Vec::new(), path: path.into() }
    }

    /// Nothing for a path. A slash before the first colon makes one.
    fn of(word: &str) -> Option<Self> {
        let (mut fields, mut quote) = (vec![String::new()], None);
        for (at, letter) in word.char_indices() {
            match (letter, quote) {
                ('/', _) if fields.len() == 1 => return None,
                ('"' | '\'', None) if fields.len() > 1 => quote = Some(letter),
                (_, Some(open)) if letter == open => quote = None,
                (',', None) => fields.push(String::new()),
                (':', None) if at > 0 => {
                    let pairs = fields[1..].iter().map(|field| field.split_once('=').unwrap_or((field, "true")));
                    let parameters = pairs.map(|(key, value)| (key.into(), value.into())).collect();
                    return Some(Self { name: fields.remove(0), parameters, path: word[at + 1..].into() });
                }
                _ => fields.last_mut()?.push(letter),
            }
        }
        None
    }
}

impl Settings<'_> {
    fn kind(&self) -> String {
        match self.spec.name.strip_prefix(':') {
            Some(kind) => kind.into(),
            None => self.of_remote_variable("type").or(self.config.get(&self.spec.name, "type")).unwrap_or_default(),
        }
    }

    fn get(&self, key: &str) -> Option<String> {
        self.of_call(key).or(self.config.get(&self.spec.name, key))
    }

    /// Whether the call, and not the user's own config, says what the remote is.
    fn is_redefined(&self) -> bool {
        self.spec.name.starts_with(':')
            || self.lookup.parsed.has("config")
            || self.of_remote_variable("type").is_some()
            || SERVER_KEYS.iter().chain(&["remote", "upstreams"]).any(|key| self.of_call(key).is_some())
    }

    /// In the order of "Precedence" in rclone's manual.
    fn of_call(&self, key: &str) -> Option<String> {
        let parameter = self.spec.parameters.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.clone());
        // With an encrypted config the type is not known, so an option for any backend may be this one's.
        let kind = self.kind().replace("google cloud storage", "gcs");
        let suffix = format!("-{}", key.replace('_', "-"));
        let is_own = |name: &str| name.strip_suffix(&suffix).is_some_and(|backend| backend == kind || kind.is_empty());
        let mut unknown = self.lookup.parsed.unknown.iter();
        let option = unknown.rfind(|(name, _)| is_own(name.trim_start_matches('-')));
        let of_backend = self.lookup.call.context.env.iter().find(|(name, _)| {
            let name = name.to_string_lossy().to_lowercase().replace('_', "-");
            name.strip_prefix("rclone-").is_some_and(|name| !name.starts_with("config-") && is_own(name))
        });
        parameter
            .or(option.map(|(_, value)| value.to_str_lossy().into()))
            .or(self.of_remote_variable(key))
            .or(of_backend.map(|(_, value)| value.to_string_lossy().into()))
    }

    fn of_remote_variable(&self, key: &str) -> Option<String> {
        let name = format!("RCLONE_CONFIG_{}_{key}", self.spec.name).to_uppercase();
        self.lookup.variable(&name).or(self.lookup.variable(&name.replace('-', "_")))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::places;

    const CONFIG: &str = "[r2]\ntype = s3\nendpoint = https://r2.example\n[lab]\ntype = webdav\n\
                          url = http://localhost:8/\n[docs]\ntype = alias\nremote = /docs\n";
    const FILES: [(&str, &str); 2] = [("/home/.config/rclone/rclone.conf", CONFIG), ("other", "[r2]\ntype = drive")];

    #[test]
    fn a_remote_that_the_call_redefines_loses_its_name() {
        for (line, expected) in [
            ("rclone copy a r2:b/c", "rclone://r2"),
            ("rclone copy a r2,chunk_size=5M:b --sftp-host other.example", "rclone://r2"),
            ("rclone copy a r2:b --s3-endpoint https://other.example", "other.example/b"),
            ("rclone copy a r2,endpoint='https://other.example':b", "other.example/b"),
            ("RCLONE_CONFIG_R2_ENDPOINT=other.example rclone copy a r2:b", "other.example/b"),
            ("RCLONE_S3_ENDPOINT=other.example rclone copy a r2:b", "other.example/b"),
            ("RCLONE_CONFIG=other rclone copy a r2:b", "rclone://:drive"),
            ("rclone copy a :s3:b/c", "rclone://:s3/b"),
            ("rclone copy a lab:", "localhost"),
        ] {
            assert_eq!(places(line, &FILES), expected, "{line}");
        }
    }

    #[test]
    fn a_remote_may_be_a_folder_on_this_machine() {
        assert_eq!(places("rclone copy docs:a r2:b", &FILES), "rclone://r2");
        assert_eq!(places("rclone copy :local:a r2:b", &FILES), "rclone://r2");
        assert_eq!(places("rclone copy a docs:", &FILES), "nowhere");
    }
}
