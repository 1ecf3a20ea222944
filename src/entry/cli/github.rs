//! What a GitHub repository has already published, for `scan --github`.

use anyhow::{Context as _, bail};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::model::finding::Position;
use crate::read::Gathered;
use crate::sys::context::Context;
use crate::sys::exec;

struct Repository<'a> {
    /// As the user gave it.
    spelled: &'a str,
    host: Option<&'a str>,
    owner: &'a str,
    name: &'a str,
}

pub fn gather(
    repository: &str,
    context: &Context,
    gathered: &mut Gathered,
    progress: &ProgressBar,
) -> anyhow::Result<()> {
    for item in Repository::named(repository)?.published(context, progress)? {
        let place = match item["html_url"].as_str() {
            Some(url) => url.into(),
            None => format!("{repository}#{}", item.get("number").unwrap_or(&item["id"])),
        };
        for field in ["title", "name", "body"] {
            let label = if field == "body" { place.clone() } else { format!("{place} ({field})") };
            gathered.add_text(&label, item[field].as_str().unwrap_or_default().into(), Position::Content);
        }
    }
    Ok(())
}

impl<'a> Repository<'a> {
    fn named(spelled: &'a str) -> anyhow::Result<Self> {
        let parts: Vec<&str> = spelled.trim_start_matches("https://").trim_end_matches('/').split('/').collect();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let are_names = parts.iter().all(|part| !part.is_empty() && *part != ".." && part.chars().all(is_plain));
        match parts[..] {
            [owner, name] if are_names => Ok(Self { spelled, host: None, owner, name }),
            [host, owner, name] if are_names => Ok(Self { spelled, host: Some(host), owner, name }),
            _ => bail!("`{spelled}` is not OWNER/REPO or HOST/OWNER/REPO"),
        }
    }

    /// Its issues, pull requests, reviews, comments and releases.
    fn published(&self, context: &Context, progress: &ProgressBar) -> anyhow::Result<Vec<Value>> {
        progress.set_message("reading lists from GitHub:");
        let fetch = |list: &str| self.fetch(list, context).inspect(|_| progress.inc(1));
        // Pull requests are issues too.
        let mut items = fetch("issues?state=all&")?;
        let pulls = items.iter().filter(|issue| issue.get("pull_request").is_some());
        let reviews: Vec<String> = pulls.map(|pull| format!("pulls/{}/reviews?", pull["number"])).collect();
        items.extend(fetch("issues/comments?")?);
        items.extend(fetch("pulls/comments?")?);
        for list in reviews.iter().map(String::as_str).chain(["comments?", "releases?"]) {
            match fetch(list) {
                // The repository exists, so this kind of thing is switched off in it, or has just been deleted.
                Err(error) if format!("{error:#}").contains("HTTP 404") => {}
                found => items.extend(found?),
            }
        }
        Ok(items)
    }

    /// `list` is a path below the repository's, and ends where a parameter can follow.
    fn fetch(&self, list: &str, context: &Context) -> anyhow::Result<Vec<Value>> {
        let mut gh = exec::helper("gh", context)?;
        gh.args(["api", "--paginate", &format!("repos/{}/{}/{list}per_page=100", self.owner, self.name)]);
        if let Some(host) = self.host {
            gh.args(["--hostname", host]);
        }
        gh.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        let printed = exec::output(&mut gh, b"").with_context(|| format!("cannot read {}", self.spelled))?;
        // Some versions of gh join the pages into one array, and some print one after another.
        let mut items = Vec::new();
        for page in serde_json::Deserializer::from_slice(&printed).into_iter() {
            match page? {
                Value::Array(page) => items.extend(page),
                item => items.push(item),
            }
        }
        Ok(items)
    }
}
