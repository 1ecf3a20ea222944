//! Where `gcloud storage` and gsutil send what is meant for a bucket. Both also write to S3.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Address, Ini, Lookup, Remote, Unreadable, s3};
use crate::model::destination::Destination;
use crate::tools::by_table::given_options;

const OWN_HOSTS: [&str; 4] =
    ["storage.googleapis.com", "www.googleapis.com", "storage.mtls.googleapis.com", "storage.*.rep.googleapis.com"];

pub fn remote_of_gcloud(word: &str, lookup: &Lookup) -> Remote {
    let address = address(word);
    let (section, key) =
        if address.scheme == "s3" { ("storage", "s3_endpoint_url") } else { ("api_endpoint_overrides", "storage") };
    let found = property(section, key, lookup).map(|endpoint| vec![reached(&address, endpoint, lookup)]);
    address.reaching(found)
}

pub fn remote_of_gsutil(word: &str, lookup: &Lookup) -> Remote {
    let address = address(word);
    let found = boto_settings(lookup).map(|boto| {
        let through = |key: &str| reached(&address, boto.get("Credentials", key), lookup);
        if address.scheme == "s3" {
            return vec![through("s3_host")];
        }
        // Each of the two APIs has a host of its own, and these settings may make gsutil take the XML one.
        let may_use_xml = boto.get("GSUtil", "prefer_api").is_some_and(|api| api.eq_ignore_ascii_case("xml"))
            || boto.get("Credentials", "gs_access_key_id").is_some();
        if may_use_xml { vec![through("gs_json_host"), through("gs_host")] } else { vec![through("gs_json_host")] }
    });
    address.reaching(found)
}

fn address(word: &str) -> Address {
    Address::of(if word.to_lowercase().starts_with("s3://") { "s3" } else { "gs" }, word)
}

fn reached(address: &Address, endpoint: Option<String>, lookup: &Lookup) -> Destination {
    let own: &[&str] = if address.scheme == "s3" { &s3::OWN_HOSTS } else { &OWN_HOSTS };
    endpoint.map_or(address.on_own_service(), |endpoint| address.at(&endpoint, own, lookup))
}

/// A property of gcloud, from its variable or the active configuration.
fn property(section: &str, key: &str, lookup: &Lookup) -> Result<Option<String>, Unreadable> {
    if let Some(value) = lookup.variable(&format!("CLOUDSDK_{section}_{key}").to_uppercase()) {
        return Ok(Some(value));
    }
    let folder = lookup.path("CLOUDSDK_CONFIG", ".config/gcloud");
    let active = match lookup.option("configuration").or(lookup.variable("CLOUDSDK_ACTIVE_CONFIG_NAME")) {
        Some(name) => name,
        None => lookup.text(&folder.join("active_config"))?.trim().into(),
    };
    let name = if active.is_empty() { "default" } else { &active };
    Ok(lookup.ini(&folder.join(format!("configurations/config_{name}")))?.get(section, key))
}

/// The files that boto reads, and `-o Section:key=value` over them.
fn boto_settings(lookup: &Lookup) -> Result<Ini, Unreadable> {
    let files = match (lookup.variable("BOTO_CONFIG"), lookup.variable("BOTO_PATH")) {
        (Some(_), _) => vec![lookup.path("BOTO_CONFIG", "")],
        (None, Some(list)) => list.split(':').map(PathBuf::from).collect(),
        (None, None) => vec!["/etc/boto.cfg".into(), lookup.in_home(".boto")],
    };
    let mut settings = Ini::default();
    for file in files {
        settings.extend(lookup.ini(&file)?);
    }
    for given in given_options(lookup.parsed, "-o") {
        if let Some((name, value)) = given.value.to_str_lossy().split_once('=')
            && let Some((section, key)) = name.split_once(':')
        {
            settings.set(section, &key.to_lowercase(), value);
        }
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::super::tests::places;

    #[test]
    fn an_overridden_host_is_the_destination() {
        let files = [
            (
                "/home/.config/gcloud/configurations/config_lab",
                "[api_endpoint_overrides]\nstorage = https://lab.example/",
            ),
            ("/xml", "[GSUtil]\nprefer_api = xml"),
        ];
        for (start, expected) in [
            ("gcloud storage", "gs://b"),
            ("gcloud --configuration lab storage", "lab.example/b"),
            ("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=http://localhost:9/ gcloud storage", "localhost/b"),
            ("gsutil", "gs://b"),
            ("gsutil -o Credentials:gs_json_host=lab.example", "lab.example/b"),
            ("BOTO_CONFIG=/xml gsutil -o Credentials:gs_json_host=localhost", "localhost/b and gs://b"),
        ] {
            assert_eq!(places(&format!("{start} cp a gs://b/c"), &files), expected);
        }
    }
}
