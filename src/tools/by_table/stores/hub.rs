//! Repositories and buckets of the Hugging Face Hub.

use super::{Address, Lookup, Remote};

const HUB: &str = "huggingface.co";
/// What an address has before the owner, if it is not a model's.
const KINDS: [&str; 4] = ["datasets", "spaces", "kernels", "buckets"];

/// `word` is a repository's id, or an address that begins with `hf://` or the Hub's URL.
pub fn remote(word: &str, lookup: &Lookup) -> Remote {
    let path = match word.split_once("://") {
        Some(("hf", path)) => path.into(),
        Some((_, rest)) => rest.split_once('/').unwrap_or_default().1.into(),
        None => {
            let kind = lookup.parsed.options.iter().rfind(|given| ["repo-type", "type"].contains(&given.name));
            format!("{}s/{word}", kind.map_or("model".into(), |given| String::from_utf8_lossy(&given.value)))
        }
    };
    let path: &str = path.strip_prefix("models/").unwrap_or(&path);
    let has_kind = path.split_once('/').is_some_and(|(first, _)| KINDS.contains(&first));
    let mut parts = path.split('/');
    let repository = parts.by_ref().take(if has_kind { 3 } else { 2 }).collect::<Vec<_>>().join("/");
    let without_revision = repository.split('@').next().unwrap_or_default();
    let address = Address { scheme: "hf", bucket: without_revision.into(), key: parts.collect::<Vec<_>>().join("/") };

    let endpoint = lookup.variable("HF_ENDPOINT").unwrap_or(HUB.into());
    let mut destination = address.at(&endpoint, &[HUB], lookup);
    // Trust in a repository's git remote holds for its uploads too.
    if destination.is_bucket() {
        destination.alias = Some(format!("{HUB}/{}", address.bucket));
    }
    address.reaching(Ok(vec![destination]))
}

#[cfg(test)]
mod tests {
    use super::super::tests::places;

    #[test]
    fn every_spelling_of_a_repository_names_the_same_place() {
        for (line, expected) in [
            ("hf upload me/m a", "hf://me/m"),
            ("hf cp a hf://models/me/m@v1/b", "hf://me/m"),
            ("hf upload me/d a --type dataset", "hf://datasets/me/d"),
            ("hf upload hf://datasets/me/d/b/ a", "hf://datasets/me/d"),
            ("hf buckets sync a hf://buckets/me/b/c", "hf://buckets/me/b"),
            ("HF_ENDPOINT=https://mirror.example hf upload me/m a", "mirror.example/me/m"),
        ] {
            assert_eq!(places(line, &[]), expected);
        }
    }
}
