//! Saves what a git call is about to discard.

use crate::config::Config;
use crate::effect::Effect;
use crate::git::loss::Loss;
use crate::git::{Repo, saved};
use crate::hazard::Guard;
use crate::report;

/// A shim cannot tell an agent from lint-staged or a test suite, so it never refuses these. It keeps a copy.
pub fn save_first(effects: &[Effect], command: &str) {
    let Some(Effect::Discard(call, _)) = effects.first() else { return };
    let is_on = || {
        Config::load(&call.context)
            .map_or(true, |config| config.strictest(true, |settings| settings.guards.get(&Guard::GitWorkLoss).copied()))
    };
    // If git cannot say what would be lost, the command itself is about to fail.
    let Ok(Some(repo)) = Repo::open(call) else { return };
    let lost = |effect: &Effect| {
        if let Effect::Discard(_, discard) = effect { Loss::of(&repo, discard, &Default::default()).ok() } else { None }
    };
    let loss = effects.iter().filter_map(lost).fold(Loss::default(), Loss::and);
    if !loss.is_empty() && is_on() {
        report::complain(&match saved::save(&repo, loss, command) {
            Ok(saved) => {
                let less = (saved.left_out > 0)
                    .then(|| format!(", less {} too large or unreadable", report::counted(saved.left_out, "file")));
                let folder = repo.worktree.as_ref().unwrap_or(&repo.git_dir).display();
                format!(
                    "saved {}{}; `looselips undo {}` in {folder} brings it back",
                    saved.summary,
                    less.unwrap_or_default(),
                    saved.id
                )
            }
            Err(cause) => format!("could not save what `{command}` discards: {cause:#}"),
        });
    }
}
