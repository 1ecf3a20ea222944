//! Tells the steps of an image's own build from those of its base.
//!
//! No field of an image says so. podman notes the base's name on the first step that it adds; Docker notes nothing.

use serde::Deserialize;

use crate::model::effect::{names_registry, repository_of};

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Step {
    pub created_by: String,
    pub comment: String,
    pub author: String,
    pub empty_layer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Of a base from somebody else's repository.
    Base,
    /// Before the `CMD` or `ENTRYPOINT` with which a base ends, though a Dockerfile may have one half way too.
    LikelyBase,
    Own,
}

/// The origin of each step of the image that is pushed as `name`.
pub fn origins(steps: &[Step], name: &str) -> Vec<Origin> {
    let first_own = steps.iter().rposition(|step| step.is_built_on_foreign_base(name)).unwrap_or(0);
    // Without `--layers`, the note is on the build's one layer, and the build's other steps come before it.
    let base_end = steps[..first_own].iter().rposition(|step| !step.empty_layer).map_or(0, |last| last + 1);
    let last_layer = steps.iter().rposition(|step| !step.empty_layer).unwrap_or(0);
    let ends_an_image = |step: &Step| ["CMD", "ENTRYPOINT"].contains(&step.instruction());
    let likely_end = steps[..last_layer].iter().rposition(ends_an_image).unwrap_or(0);
    let origin = |number| {
        if number < base_end {
            Origin::Base
        } else if base_end == 0 && number < likely_end {
            Origin::LikelyBase
        } else {
            Origin::Own
        }
    };
    (0..steps.len()).map(origin).collect()
}

impl Step {
    /// As a Dockerfile spells it. The older builders write a `RUN` as its command alone.
    pub fn instruction(&self) -> &str {
        let line = self.created_by.split_once("#(nop)").map_or(&*self.created_by, |(_, line)| line);
        match line.split_whitespace().next() {
            Some(word) if word.bytes().all(|letter| letter.is_ascii_uppercase()) => word,
            Some(_) => "RUN",
            None => "",
        }
    }

    pub fn copies_files(&self) -> bool {
        ["COPY", "ADD"].contains(&self.instruction())
    }

    /// Its instruction, and where it copies to. The rest of it may be private.
    pub fn summary(&self) -> String {
        match self.created_by.trim_end_matches("# buildkit").split_whitespace().next_back() {
            Some(target) if self.copies_files() => format!("{} to {target}", self.instruction()),
            _ => self.instruction().into(),
        }
    }

    /// A base that was built here, or that is in the same namespace, may never have been pushed.
    fn is_built_on_foreign_base(&self, name: &str) -> bool {
        let Some((_, base)) = self.comment.rsplit_once("FROM ") else { return false };
        let owner = |image| {
            let repository = repository_of(image);
            let namespace = repository.path.split_once('/').map(|(namespace, _)| namespace.to_string());
            (repository.host, namespace)
        };
        names_registry(base) && !base.starts_with("localhost/") && owner(base) != owner(name)
    }
}

#[cfg(test)]
mod tests {
    use super::Origin::*;
    use super::*;

    fn steps(lines: &[&str]) -> Vec<Step> {
        let step = |line: &&str| {
            let (created_by, comment) = line.split_once(" ; ").unwrap_or((line, ""));
            let empty_layer = line.contains("CMD") || line.contains("ENV");
            Step { created_by: created_by.into(), comment: comment.into(), empty_layer, ..Step::default() }
        };
        lines.iter().map(step).collect()
    }

    #[test]
    fn only_a_base_from_another_namespace_is_surely_not_the_users() {
        let built_on =
            |base| origins(&steps(&["ADD a /", "ENV A=1", &format!("COPY b / ; FROM {base}")]), "r.example/me/app");
        assert_eq!(built_on("docker.io/library/debian:12"), [Base, Own, Own]);
        for base in ["localhost/base:latest", "r.example/me/base:1", "e42172ceb0e2"] {
            assert_eq!(built_on(base), [Own; 3]);
        }
    }

    #[test]
    fn a_base_likely_ends_at_the_last_command_that_a_layer_follows() {
        let history = steps(&["ADD a /", "/bin/sh -c #(nop)  CMD [\"sh\"]", "COPY b /app # buildkit", "CMD [\"b\"]"]);
        assert_eq!(origins(&history, "app"), [LikelyBase, Own, Own, Own]);
        assert_eq!(history[2].summary(), "COPY to /app");
        assert_eq!(origins(&history[2..], "app"), [Own, Own]);
    }
}
