//! Which refs a push would set, and where, worked out without starting it. The shim lets git itself say so for
//! `git push`; this is for the commands that run no hook, and for judging a push before it is run.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;

use super::refs::Ref;
use super::{Repo, remote};
use crate::bytes;
use crate::destination::Destination;
use crate::effect::{GitCall, GitContent, Outbound, Push, PushedRefs, Route, Source, Target, Update};

struct Planner<'p> {
    repo: &'p Repo,
    push: &'p Push,
    refs: Vec<Ref>,
    branch: Option<Vec<u8>>,
    remote: Vec<u8>,
}

pub fn sends(push: &Push) -> anyhow::Result<Vec<Outbound>> {
    let Some(repo) = Repo::open(&push.call)? else { return Ok(Vec::new()) };
    if push.prospect.is_checked_again {
        repo.presume_usual_settings();
    }
    let (refs, branch) = (repo.refs("refs/")?, repo.branch_in(&push.prospect));
    let mut planner = Planner { repo: &repo, push, refs, branch, remote: Vec::new() };
    planner.remote = planner.remote_name()?;
    let mut sends = Vec::new();
    for url in repo.push_urls(&planner.remote)? {
        let url = OsString::from(bytes::os(&url));
        let updates = planner.updates(&url)?;
        let mut send =
            send(&push.call, url, updates, push_options(&repo, push.options.clone())?, push.prospect.is_checked_again);
        let named =
            push.prospect.named.iter().map(|word| Source::name("an earlier step's argument", word.as_encoded_bytes()));
        send.sources.extend(named);
        sends.push(send);
    }
    if planner.pushes_submodules()? {
        for folder in repo.submodules()? {
            let call = GitCall::at(&push.call.context, &folder);
            let unpushed = GitContent::Commits(["HEAD", "--not", "--remotes"].map(OsString::from).into());
            sends.push(Outbound {
                route: Route::GitPush,
                targets: vec![Target::Remotes(call.clone())],
                sources: vec![Source::Git(call, unpushed)],
            });
        }
    }
    Ok(sends)
}

/// Options on the command line replace the configured ones.
pub fn push_options(repo: &Repo, given: Vec<Vec<u8>>) -> anyhow::Result<Vec<Vec<u8>>> {
    Ok(if given.is_empty() { repo.values("push.pushoption")?.into_iter().map(<[u8]>::to_vec).collect() } else { given })
}

/// One URL's share of a push.
pub fn send(call: &GitCall, url: OsString, updates: Vec<Update>, options: Vec<Vec<u8>>, presumes: bool) -> Outbound {
    let target = Target::Known(Destination::of_remote(&url.to_string_lossy()));
    let options = options.into_iter().map(|option| Source::text("a push option", option));
    let sources = options.chain([Source::Git(call.clone(), GitContent::Updates { url, updates, presumes })]).collect();
    Outbound { route: Route::GitPush, targets: vec![target], sources }
}

impl Planner<'_> {
    fn branch_setting(&self, key: &str) -> anyhow::Result<Option<&[u8]>> {
        let name = self.branch.as_ref().and_then(|branch| branch.strip_prefix(b"refs/heads/")).unwrap_or_default();
        self.repo.setting(&format!("branch.{}.{key}", name.as_bstr()))
    }

    fn remote_name(&self) -> anyhow::Result<Vec<u8>> {
        let named = self.push.remote.as_ref().map(|remote| remote.as_encoded_bytes());
        let configured = self
            .branch_setting("pushremote")?
            .or(self.repo.setting("remote.pushdefault")?)
            .or(self.branch_setting("remote")?);
        let only = if let [only] = self.repo.remote_names()?[..] { only } else { "origin" };
        Ok(named.or(configured).unwrap_or(only.as_bytes()).to_vec())
    }

    fn updates(&self, url: &OsStr) -> anyhow::Result<Vec<Update>> {
        let mut updates = Vec::new();
        let refspecs = self.refspecs()?;
        for refspec in refspecs.iter().filter(|refspec| !refspec.starts_with(b"^")) {
            let refspec = refspec.strip_prefix(b"+").unwrap_or(refspec);
            let (source, target) =
                refspec.rsplit_once_str(":").map_or((refspec, None), |(source, target)| (source, Some(target)));
            let update = |name: &[u8], id: Option<&ObjectId>| Update {
                name: name.to_vec(),
                new: id.map(ObjectId::to_string),
                old: None,
            };
            if refspec == b":" {
                let there = remote::list(self.repo, url).unwrap_or_default();
                let matching = self.refs.iter().filter(|(name, _)| {
                    name.starts_with(b"refs/heads/") && there.iter().any(|(_, theirs)| theirs == name)
                });
                updates.extend(matching.map(|(name, id)| update(name, Some(id))));
            } else if source.contains(&b'*') {
                let renamed = |name: &[u8]| Some(target.unwrap_or(source).replace("*", star(source, name)?));
                updates.extend(self.refs.iter().filter_map(|(name, id)| Some(update(&renamed(name)?, Some(id)))));
            } else if source.is_empty() || self.push.refs == PushedRefs::Deleted {
                updates.push(update(&qualified(target.unwrap_or(source), None), None));
            } else {
                let local = self.local(source);
                let tip =
                    self.push.prospect.tip.as_deref().filter(|_| local == self.branch.as_deref() || source == b"HEAD");
                let listed = self.refs.iter().find(|(name, _)| tip.is_none() && Some(&name[..]) == local);
                let id = match listed {
                    Some((_, id)) => Some(*id),
                    None => self.repo.resolve(tip.unwrap_or(bytes::os(local.unwrap_or(source))))?,
                };
                // A branch that an earlier part of the same command makes starts from what is checked out.
                let id = id.or(self.repo.resolve("HEAD".as_ref())?);
                let name = qualified(target.or(local).unwrap_or(source), local);
                updates.extend(id.map(|id| update(&name, Some(&id))));
                for word in &self.push.prospect.named {
                    updates.extend(self.repo.resolve(word)?.map(|id| update(&name, Some(&id))));
                }
            }
        }
        let is_excluded = |name: &[u8]| {
            refspecs
                .iter()
                .filter_map(|refspec| refspec.strip_prefix(b"^"))
                .any(|pattern| pattern == name || star(pattern, name).is_some())
        };
        updates.retain(|update| !is_excluded(&update.name));
        if self.push.follow_tags.map_or_else(|| self.repo.is_set("push.followtags"), Ok)? {
            updates.extend(self.tags_to_follow(&updates)?);
        }
        Ok(updates)
    }

    fn refspecs(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        let remote_key = |key: &str| format!("remote.{}.{key}", self.remote.as_bstr());
        let mut named: Vec<Vec<u8>> = Vec::new();
        let mut words = self.push.refspecs.iter().map(|word| word.as_encoded_bytes());
        while let Some(word) = words.next() {
            named.push(if word == b"tag" {
                [b"refs/tags/", words.next().unwrap_or_default()].concat()
            } else {
                word.to_vec()
            });
        }
        named.extend(self.push.tags.then(|| b"refs/tags/*".to_vec()));
        let configured = self.repo.values(&remote_key("push"))?;
        // A remote that is set to mirror does so even with `--all`. git leaves out the stash.
        let mirrored = || vec![b"+refs/*".into(), b"^refs/stash".into()];
        Ok(match self.push.refs {
            PushedRefs::Mirror => mirrored(),
            _ if named.is_empty() && self.repo.is_set(&remote_key("mirror"))? => mirrored(),
            PushedRefs::Branches => vec![b"refs/heads/*".into()],
            _ if !named.is_empty() => named,
            _ if !configured.is_empty() => configured.into_iter().map(<[u8]>::to_vec).collect(),
            _ => match (self.repo.setting("push.default")?, self.branch_setting("merge")?) {
                (Some(b"nothing"), _) => Vec::new(),
                (Some(b"matching"), _) => vec![b":".into()],
                (Some(b"upstream" | b"tracking"), Some(upstream)) => vec![[b"HEAD:", upstream].concat()],
                _ => vec![b"HEAD".into()],
            },
        })
    }

    /// The full name of the ref that `source` is short for.
    fn local(&self, source: &[u8]) -> Option<&[u8]> {
        if source == b"HEAD"
            || source == b"@"
            || self.branch.as_ref().is_some_and(|branch| branch.strip_prefix(b"refs/heads/") == Some(source))
        {
            return self.branch.as_deref();
        }
        let spellings = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"]
            .map(|prefix| [prefix.as_bytes(), source].concat());
        spellings.iter().find_map(|full| self.refs.iter().find(|(name, _)| name == full)).map(|(name, _)| &name[..])
    }

    /// The annotated tags on the pushed history.
    fn tags_to_follow(&self, updates: &[Update]) -> anyhow::Result<Vec<Update>> {
        let tips: Vec<String> =
            updates.iter().filter_map(|update| Some(format!("--merged={}", update.new.as_ref()?))).collect();
        let format = "--format=%(objecttype) %(objectname) %(refname)";
        let listed = if tips.is_empty() {
            Vec::new()
        } else {
            self.repo
                .ask(["for-each-ref", format].into_iter().chain(tips.iter().map(String::as_str)).chain(["refs/tags"]))?
        };
        let tags = listed.lines().filter_map(|line| line.strip_prefix(b"tag ")?.split_once_str(" "));
        Ok(tags
            .map(|(id, name)| Update { name: name.to_vec(), new: Some(id.to_str_lossy().into()), old: None })
            .collect())
    }

    fn pushes_submodules(&self) -> anyhow::Result<bool> {
        let asked = self.push.recurse_submodules.as_ref().map(|mode| mode.as_encoded_bytes());
        Ok(match asked.or(self.repo.setting("push.recursesubmodules")?) {
            Some(mode) => mode == b"on-demand" || mode == b"only",
            None => self.repo.is_set("submodule.recurse")?,
        })
    }
}

/// What the `*` in `pattern` stands for in `name`.
fn star<'n>(pattern: &[u8], name: &'n [u8]) -> Option<&'n [u8]> {
    let (before, after) = pattern.split_once_str("*")?;
    name.strip_prefix(before)?.strip_suffix(after)
}

/// A short name on the remote is of the same kind as the ref that is pushed to it.
fn qualified(name: &[u8], source: Option<&[u8]>) -> Vec<u8> {
    let kind: &[u8] =
        if source.is_some_and(|source| source.starts_with(b"refs/tags/")) { b"refs/tags/" } else { b"refs/heads/" };
    if name.starts_with(b"refs/") { name.to_vec() } else { [kind, name].concat() }
}
