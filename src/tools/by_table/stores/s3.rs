//! Where aws sends what is meant for a bucket.

use super::{Address, Lookup, Remote, Unreadable};
use crate::model::effect::Target;

pub const OWN_HOSTS: [&str; 5] = [
    "s3.amazonaws.com",
    "s3.*.amazonaws.com",
    "s3-fips.*.amazonaws.com",
    "s3.dualstack.*.amazonaws.com",
    "s3-accelerate.amazonaws.com",
];

pub fn remote(word: &str, lookup: &Lookup) -> Remote {
    let address = Address::of("s3", word);
    match targets(&address, lookup) {
        Ok(targets) => address.with_targets(targets),
        Err(unreadable) => address.reaching(Err(unreadable)),
    }
}

/// In the order of "Using endpoints in the AWS CLI".
fn targets(address: &Address, lookup: &Lookup) -> Result<Vec<Target>, Unreadable> {
    let at = |endpoint: &str| address.at(endpoint, &OWN_HOSTS, lookup);
    if let Some(endpoint) = lookup.option("endpoint-url") {
        return Ok(vec![Target::Known(at(&endpoint))]);
    }
    let config = lookup.ini(&lookup.path("AWS_CONFIG_FILE", ".aws/config"))?;
    let credentials = lookup.ini(&lookup.path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"))?;
    // The two major versions disagree on which of the variables wins.
    let mut profiles = match lookup.option("profile") {
        Some(profile) => vec![profile],
        None => ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"].iter().filter_map(|name| lookup.variable(name)).collect(),
    };
    if profiles.is_empty() {
        profiles.push("default".into());
    }

    let mut targets = Vec::new();
    for profile in profiles {
        let setting = |key: &str| {
            let unprefixed = if profile == "default" { config.get("default", key) } else { None };
            credentials.get(&profile, key).or(config.get(&format!("profile {profile}"), key)).or(unprefixed)
        };
        let of_service =
            setting("services").and_then(|name| config.get(&format!("services {name}"), "s3.endpoint_url"));
        let of_variable = lookup.variable("AWS_ENDPOINT_URL_S3").or(lookup.variable("AWS_ENDPOINT_URL"));
        let ignores =
            lookup.variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS").or(setting("ignore_configured_endpoint_urls"));
        let is_ignored = ignores.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        targets.push(match of_variable.or(of_service).or(setting("endpoint_url")) {
            Some(endpoint) if !is_ignored => {
                Target::AwsEndpoint { endpoint: at(&endpoint), bucket: address.on_own_service() }
            }
            _ => Target::Known(address.on_own_service()),
        });
        // Only awscli-plugin-endpoint reads these, and it may or may not be loaded.
        let for_plugin = ["s3.endpoint_url", "s3api.endpoint_url"].into_iter().filter_map(setting);
        targets.extend(for_plugin.map(|endpoint| Target::Known(at(&endpoint))));
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use super::super::tests::places;

    #[test]
    fn an_endpoint_that_is_not_amazons_is_the_destination() {
        let config = "[profile r2]\nendpoint_url = https://r2.example\n[profile own]\nservices = s\n\
                      [services s]\ns3 =\n  endpoint_url = https://own.example\n";
        for (start, expected) in [
            ("aws", "s3://b"),
            ("aws --endpoint-url https://s3.eu-west-1.amazonaws.com", "s3://b"),
            ("aws --endpoint https://s3.a.compute.amazonaws.com", "s3.a.compute.amazonaws.com/b"),
            ("aws --profile r2", "r2.example/b or s3://b"),
            ("AWS_PROFILE=own aws", "own.example/b or s3://b"),
            ("AWS_ENDPOINT_URL=http://localhost aws --profile r2", "localhost/b or s3://b"),
            ("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=True aws --profile r2", "s3://b"),
        ] {
            assert_eq!(places(&format!("{start} s3 cp a s3://b/c"), &[("/home/.aws/config", config)]), expected);
        }
    }
}
