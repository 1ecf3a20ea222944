//! Which account and container `az storage` writes to.

use super::{Address, Ini, Lookup, Remote, Unreadable};
use crate::model::destination::{Destination, Url};

const SUFFIX: &str = "core.windows.net";
const CONTAINER_OPTIONS: [&str; 7] = [
    "container-name",
    "container",
    "share-name",
    "file-system",
    "destination-container",
    "destination-share",
    "destination",
];
const ENDPOINT_OPTIONS: [&str; 3] = ["blob-endpoint", "file-endpoint", "service-endpoint"];
const NAME_OPTIONS: [&str; 4] = ["name", "path", "destination-blob", "destination-file-path"];

/// A storage account, by its name or by its endpoint.
enum Account {
    Named(String),
    At(String),
}

pub fn remote(lookup: &Lookup) -> Remote {
    let mut urls = ["blob-url", "file-url", "destination"].iter().filter_map(|name| lookup.option(name));
    if let Some(url) = urls.find(|url| url.contains("://")) {
        return remote_at(&url, lookup);
    }
    let container = first_option(&CONTAINER_OPTIONS, lookup).unwrap_or_default();
    let key = first_option(&NAME_OPTIONS, lookup).unwrap_or_default();
    let address = Address { scheme: "az", bucket: container, key };
    let found = settings(lookup).map(|settings| match account(&settings, lookup) {
        Some(account) => vec![account.destination(&address, lookup)],
        None => vec![Destination::unknown("whichever storage account az picks")],
    });
    address.reaching(found)
}

pub fn remote_at(url: &str, lookup: &Lookup) -> Remote {
    // The query is the signature that lets the call in.
    let address = Address::of("az", Url::split(url).path.trim_start_matches('/'));
    let found = settings(lookup).map(|settings| {
        // The batch commands take only the container from a URL, if there is a connection string.
        let accounts = [Account::At(url.into())].into_iter().chain(connected_account(&settings, lookup));
        accounts.map(|account| account.destination(&address, lookup)).collect()
    });
    address.reaching(found)
}

/// In the order of `validate_client_parameters` in az's storage module.
fn account(settings: &Ini, lookup: &Lookup) -> Option<Account> {
    let named = first_option(&["account-name", "destination-account-name"], lookup);
    connected_account(settings, lookup)
        .or(first_option(&ENDPOINT_OPTIONS, lookup).map(Account::At))
        .or(named.map(Account::Named))
        .or(settings.get("storage", "account_url").map(Account::At))
        .or(settings.get("storage", "account").map(Account::Named))
}

fn connected_account(settings: &Ini, lookup: &Lookup) -> Option<Account> {
    let mode = lookup.option("auth-mode").or(settings.get("storage", "auth_mode"));
    let signs_in_otherwise = mode.is_some_and(|mode| mode.eq_ignore_ascii_case("login"))
        || lookup.parsed.has_any(&["account-key", "sas-token"]);
    let stored = if signs_in_otherwise { None } else { settings.get("storage", "connection_string") };
    let fields = Ini::flat(&lookup.option("connection-string").or(stored)?.replace(';', "\n"));
    if fields.get("", "usedevelopmentstorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Some(Account::At("http://127.0.0.1".into()));
    }
    let is_share = lookup.parsed.has_any(&["share-name", "destination-share"])
        || lookup.call.args.windows(2).any(|words| words == ["storage", "file"]);
    if let Some(endpoint) = fields.get("", if is_share { "fileendpoint" } else { "blobendpoint" }) {
        return Some(Account::At(endpoint));
    }
    let suffix = fields.get("", "endpointsuffix").unwrap_or(SUFFIX.into());
    Some(Account::At(format!("https://{}.blob.{suffix}", fields.get("", "accountname").unwrap_or_default())))
}

/// The user's config, those of the folders around the call, and the variables over them.
fn settings(lookup: &Lookup) -> Result<Ini, Unreadable> {
    let mut settings = lookup.ini(&lookup.path("AZURE_CONFIG_DIR", ".azure").join("config"))?;
    let folders: Vec<_> = lookup.call.context.cwd.ancestors().filter(|folder| *folder != lookup.in_home("")).collect();
    for folder in folders.into_iter().rev() {
        settings.extend(lookup.ini(&folder.join(".azure/config"))?);
    }
    for key in ["account", "account_url", "auth_mode", "connection_string"] {
        if let Some(value) = lookup.variable(&format!("AZURE_STORAGE_{}", key.to_uppercase())) {
            settings.set("storage", key, &value);
        }
    }
    Ok(settings)
}

fn first_option(names: &[&str], lookup: &Lookup) -> Option<String> {
    names.iter().find_map(|name| lookup.option(name))
}

impl Account {
    fn destination(&self, address: &Address, lookup: &Lookup) -> Destination {
        let name = match self {
            Self::Named(name) => name.clone(),
            Self::At(endpoint) => {
                let server = lookup.server(endpoint);
                match server.host.splitn(3, '.').collect::<Vec<_>>()[..] {
                    [name, "blob" | "file" | "dfs", SUFFIX] => name.into(),
                    _ => return server.with_path(&address.bucket),
                }
            }
        };
        Destination::bucket("az", &format!("{name}/{}", address.bucket), &address.key)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::places;

    #[test]
    fn a_connection_string_wins_over_the_name_of_an_account() {
        let other = "AZURE_STORAGE_CONNECTION_STRING=AccountName=other;AccountKey=k==";
        for (variable, options, expected) in [
            ("A=", "-d c --account-name me", "az://me/c"),
            ("A=", "-d https://me.blob.core.windows.net/c?sig=s", "az://me/c"),
            ("A=", "-d c", "whichever storage account az picks"),
            ("AZURE_STORAGE_ACCOUNT=me", "-d c --blob-endpoint https://me.example", "me.example/c"),
            (other, "-d c --account-name me", "az://other/c"),
            (other, "-d c --account-name me --auth-mode login", "az://me/c"),
            (other, "-d c --connection-string AccountName=me;BlobEndpoint=http://127.0.0.1:1/me", "127.0.0.1/c"),
        ] {
            assert_eq!(places(&format!("{variable} az storage blob upload-batch -s a {options}"), &[]), expected);
        }
    }
}
