//! What is known of a source's refreshes, and what follows from that at a given time.

use serde::{Deserialize, Serialize};

use super::cause::Cause;

/// Milliseconds, since 1970 or between two times.
pub type Millis = i64;

/// How long a call waits for a refresh, beyond twice the time that the last good one took.
const PATIENCE: Millis = 4000;
const LONGEST_WAIT: Millis = 30_000;
/// A refresh that is noted as running may have been killed, and the lock be its successor's.
const MOMENT: Millis = 100;

#[derive(Serialize, Deserialize, Default, Clone)]
pub struct State {
    /// When the last good refresh began. Every row from before then is in the snapshot.
    pub good_at: Option<Millis>,
    pub took: Millis,
    pub started_at: Option<Millis>,
    /// When the first refresh since the last good one began. It is set beforehand, since a refresh may be killed.
    pub failing_since: Option<Millis>,
    pub failure: Option<Failure>,
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Failure {
    pub at: Millis,
    pub cause: Cause,
    pub is_emptied: bool,
}

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// A time in the future says only that the clock was set back.
fn is_between(time: Option<Millis>, earliest: Millis, now: Millis) -> bool {
    time.is_some_and(|time| (earliest..=now).contains(&time))
}

impl State {
    pub fn is_good_since(&self, earliest: Millis, now: Millis) -> bool {
        is_between(self.good_at, earliest, now)
    }

    pub fn has_failed_since(&self, earliest: Millis, now: Millis) -> bool {
        is_between(self.failure.as_ref().map(|failure| failure.at), earliest, now)
    }

    /// Halfway through the interval, so that steady work never has to wait.
    pub fn is_due(&self, interval: Millis, now: Millis) -> bool {
        let halfway = now - interval / 2;
        !is_between(self.started_at, halfway, now) && !self.has_failed_since(halfway, now)
    }

    /// It counts from the refresh's start, so that a database that hangs delays only the first calls.
    pub fn is_worth_waiting_for(&self, now: Millis) -> bool {
        let patience = LONGEST_WAIT.min(PATIENCE + 2 * self.took);
        is_between(self.started_at, now - patience, now)
    }

    /// Until when the last good rows stand in for fresh ones. Nothing, if they do not any more.
    pub fn holds_until(&self, hold: Millis, now: Millis) -> Option<Millis> {
        let end = self.failing_since.unwrap_or(now) + hold;
        (self.good_at.is_some() && !self.is_emptied() && now < end).then_some(end)
    }

    /// Whether a call that has the lock may be about to note the start of a refresh.
    pub fn may_be_starting(&self, called_at: Millis, now: Millis) -> bool {
        let failed_at = self.failure.as_ref().map(|failure| failure.at);
        let is_running = self.failing_since.is_some() && failed_at < self.started_at;
        now < called_at + if is_running { MOMENT } else { PATIENCE }
    }

    pub fn is_emptied(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.is_emptied)
    }

    pub fn cause(&self) -> Cause {
        self.failure.as_ref().map_or_else(Cause::no_answer, |failure| failure.cause.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn good_at(time: Millis) -> State {
        State { good_at: Some(time), started_at: Some(time), ..State::default() }
    }

    #[test]
    fn a_refresh_is_due_halfway_and_when_the_clock_was_set_back() {
        let due = [129, 131, 99].map(|now| good_at(100).is_due(60, now));
        assert_eq!(due, [false, true, true]);
    }

    #[test]
    fn the_hold_counts_from_the_first_failure_and_needs_good_rows() {
        let failing = State { failing_since: Some(5000), ..good_at(100) };
        assert_eq!([5099, 5100].map(|now| failing.holds_until(100, now)), [Some(5100), None]);
        assert_eq!(State::default().holds_until(100, 0), None);
    }

    #[test]
    fn a_source_that_is_always_slow_is_waited_for_longer() {
        assert!(!good_at(0).is_worth_waiting_for(9000));
        assert!(State { took: 8000, ..good_at(0) }.is_worth_waiting_for(9000));
        assert!(!State { took: 100_000, ..good_at(0) }.is_worth_waiting_for(31_000));
    }
}
