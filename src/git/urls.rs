//! Where a repository's remotes lead, once `insteadOf` and `pushInsteadOf` are applied.

use bstr::ByteSlice;

use super::Repo;
use super::config::{Settings, in_section};
use crate::model::destination::Destination;

impl Repo {
    /// Everywhere that this repository pushes to.
    pub fn remotes(&self) -> anyhow::Result<Vec<Destination>> {
        let mut remotes = Vec::new();
        for name in self.remote_names()? {
            let urls = self.push_urls(name.as_bytes())?;
            remotes.extend(urls.iter().map(|url| Destination::of_remote(&url.to_str_lossy())));
        }
        Ok(remotes)
    }

    /// Where a push to `remote` goes. If no remote has that name, it is a URL itself.
    pub(super) fn push_urls(&self, remote: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
        Ok(push_urls(self.all_settings()?, remote))
    }

    pub(super) fn fetch_url(&self, remote: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let settings = self.all_settings()?;
        Ok(configured(settings, remote.as_bytes(), "url").first().map(|url| rewritten(settings, url, "insteadof")))
    }
}

fn push_urls(settings: &Settings, remote: &[u8]) -> Vec<Vec<u8>> {
    let explicit = configured(settings, remote, "pushurl");
    if !explicit.is_empty() {
        return explicit.iter().map(|url| rewritten(settings, url, "insteadof")).collect();
    }
    let mut urls = configured(settings, remote, "url");
    if urls.is_empty() {
        urls.push(remote);
    }
    let for_pushing = |url: &[u8]| {
        let pushed_to = rewritten(settings, url, "pushinsteadof");
        if pushed_to == url { rewritten(settings, url, "insteadof") } else { pushed_to }
    };
    urls.into_iter().map(for_pushing).collect()
}

fn configured<'s>(settings: &'s Settings, remote: &[u8], key: &str) -> Vec<&'s [u8]> {
    let name = remote.to_str_lossy();
    in_section(settings, "remote").filter(|set| set.subsection == name && set.key == key).map(|set| set.value).collect()
}

/// Applies the `url.<base>.<key>` rule with the longest matching prefix, if there is one.
fn rewritten(settings: &Settings, url: &[u8], key: &str) -> Vec<u8> {
    let rules = in_section(settings, "url").filter(|rule| rule.key == key && url.starts_with(rule.value));
    // Of two that are as long, git takes the first.
    match rules.min_by_key(|rule| url.len() - rule.value.len()) {
        Some(rule) => [rule.subsection.as_bytes(), &url[rule.value.len()..]].concat(),
        None => url.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pushed_to(remote: &str, settings: &[(&str, &str)]) -> Vec<String> {
        let settings = settings.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        push_urls(&settings, remote.as_bytes()).iter().map(|url| url.to_str_lossy().into()).collect()
    }

    #[test]
    fn push_urls_replace_the_others_and_every_one_counts() {
        let settings = [("remote.o.url", "a"), ("remote.o.pushurl", "b"), ("remote.o.pushurl", "c")];
        assert_eq!(pushed_to("o", &settings), ["b", "c"]);
    }

    #[test]
    fn the_longest_prefix_wins_also_for_a_url_that_is_typed() {
        let settings = [("url.short/.insteadof", "x:"), ("url.long/.insteadof", "x:team/")];
        assert_eq!(pushed_to("x:team/app", &settings), ["long/app"]);
        assert_eq!(pushed_to("y:team/app", &settings), ["y:team/app"]);
    }

    #[test]
    fn push_instead_of_comes_first_but_spares_an_explicit_push_url() {
        let rules = [("url.fetch/.insteadof", "x:"), ("url.push/.pushinsteadof", "x:")];
        assert_eq!(pushed_to("o", &[rules[0], rules[1], ("remote.o.url", "x:app")]), ["push/app"]);
        assert_eq!(pushed_to("o", &[rules[0], rules[1], ("remote.o.pushurl", "x:app")]), ["fetch/app"]);
    }
}
