//! What a GitHub repository has already published, for `scan --github`.

use anyhow::{Context as _, ensure};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::model::finding::Position;
use crate::read::Gathered;
use crate::sys::context::Context;
use crate::sys::exec;

pub fn gather(
    repository: &str,
    context: &Context,
    gathered: &mut Gathered,
    progress: &ProgressBar,
) -> anyhow::Result<()> {
    let parts: Vec<&str> = repository.trim_start_matches("https://").trim_end_matches('/').split('/').collect();
    let is_name = |part: &&str| {
        !part.is_empty()
            && *part != ".."
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    ensure!(
        (2..=3).contains(&parts.len()) && parts.iter().all(is_name),
        "`{repository}` is not OWNER/REPO or HOST/OWNER/REPO"
    );
    let (host, name) = parts.split_at(parts.len() - 2);
    let fetch = |list: &str| {
        let mut gh = exec::helper("gh", context)?;
        gh.args(["api", "--paginate", &format!("repos/{}/{list}per_page=100", name.join("/"))]);
        gh.args(host.iter().flat_map(|host| ["--hostname", host]))
            .env_remove("GH_FORCE_TTY")
            .env_remove("CLICOLOR_FORCE");
        let printed = exec::output(&mut gh, b"").with_context(|| format!("cannot read {repository}"))?;
        // Some versions of gh join the pages into one array, and some print one after another.
        let pages: Vec<Value> = serde_json::Deserializer::from_slice(&printed).into_iter().collect::<Result<_, _>>()?;
        progress.inc(1);
        anyhow::Ok(
            pages
                .into_iter()
                .flat_map(|page| if let Value::Array(items) = page { items } else { vec![page] })
                .collect::<Vec<_>>(),
        )
    };
    progress.set_message("reading lists from GitHub:");
    // Pull requests are issues too.
    let mut items = fetch("issues?state=all&")?;
    let reviews: Vec<String> = items
        .iter()
        .filter(|issue| issue.get("pull_request").is_some())
        .map(|pull| format!("pulls/{}/reviews?", pull["number"]))
        .collect();
    items.extend(fetch("issues/comments?")?.into_iter().chain(fetch("pulls/comments?")?));
    for list in reviews.iter().map(String::as_str).chain(["comments?", "releases?"]) {
        match fetch(list) {
            // The repository exists, so this kind of thing is switched off in it, or has just been deleted.
            Err(error) if format!("{error:#}").contains("HTTP 404") => {}
            found => items.extend(found?),
        }
    }
    for item in items {
        let place = item["html_url"]
            .as_str()
            .map_or_else(|| format!("{repository}#{}", item.get("number").unwrap_or(&item["id"])), String::from);
        for field in ["title", "name", "body"] {
            let label = if field == "body" { place.clone() } else { format!("{place} ({field})") };
            gathered.add_text(&label, item[field].as_str().unwrap_or_default().into(), Position::Content);
        }
    }
    Ok(())
}
