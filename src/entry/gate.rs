//! The last word on a call that has been judged.

use crate::policy::{Judgement, Verdict};
use crate::report;

/// Whether the call may go on. If not, this has said why on standard error.
pub fn lets_through(command: &str, judgements: &[Judgement]) -> bool {
    let refused: Vec<&Judgement> = judgements.iter().filter(|judgement| judgement.verdict() > Verdict::Allow).collect();
    if !refused.is_empty() {
        report::say(&report::refusal(command, &refused));
    }
    refused.is_empty()
}
