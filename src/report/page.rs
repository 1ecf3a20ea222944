//! The log as one self-contained page, with no script in it. All logged text is escaped.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;

use super::log::finding;
use crate::model::log::{Entry, EntryKind};
use crate::sys::text::{counted, parsed, printable};

const NOTHING: &str = "<p class=none>Nothing.</p>";
const FEWEST_DAYS: usize = 14;
const MOST_DAYS: usize = 60;
/// In percent of the chart, which leaves room for the bar's label.
const TALLEST_BAR: usize = 85;
const MOST_RANKED: usize = 10;
const MOST_ROWS: usize = 100;
const MOST_FINDINGS: usize = 5;

pub fn of(entries: &[Entry]) -> String {
    let of_kinds = |kinds: &[EntryKind]| Vec::from_iter(entries.iter().filter(|entry| kinds.contains(&entry.kind)));
    let refused = of_kinds(&[EntryKind::Refused, EntryKind::Asked]);
    let shadow = of_kinds(&[EntryKind::Shadow]);
    let let_through = of_kinds(&[EntryKind::Redeemed, EntryKind::Overridden, EntryKind::Snoozed]);
    let objections = [&refused[..], &shadow[..]].concat();

    let tiles = tile(&refused, "refused or asked")
        + &tile(&shadow, "would have been stopped, in shadow mode")
        + &tile(&let_through, "let through by the user");
    let rankings = ranking("By route", &objections, |entry| entry.routes.clone())
        + &ranking("By rule", &objections, rules)
        + &ranking("By destination", &objections, |entry| entry.destinations.clone());
    let body = format!(
        "<p>{}</p><div class=tiles>{tiles}</div><h2>Over time</h2>{}<div class=rankings>{rankings}</div>\
         <h2>What shadow mode would have stopped</h2>{}<h2>Latest refusals</h2>{}",
        period(entries),
        chart(&objections),
        table(&shadow),
        table(&refused),
    );
    include_str!("page.html").replace("BODY", &body)
}

fn tile(entries: &[&Entry], caption: &str) -> String {
    format!("<div><b>{}</b>{caption}</div>", entries.len())
}

fn period(entries: &[Entry]) -> String {
    match (entries.first(), entries.last()) {
        (Some(first), Some(last)) => format!("From {} to {}, in UTC.", escaped(day(first)), escaped(day(last))),
        _ => "The log is empty.".into(),
    }
}

#[derive(Clone, Copy, Default)]
struct DayCount {
    refused: usize,
    shadow: usize,
}

/// A bar for each day, up to that of the last entry.
fn chart(entries: &[&Entry]) -> String {
    let mut counts: BTreeMap<Date, DayCount> = BTreeMap::new();
    for entry in entries {
        let Some(date) = parsed(day(entry)) else { continue };
        let count = counts.entry(date).or_default();
        if entry.kind == EntryKind::Shadow { count.shadow += 1 } else { count.refused += 1 }
    }
    let (Some(first), Some(last)) = (counts.keys().next(), counts.keys().next_back()) else { return NOTHING.into() };
    let days = days_shown(*first, *last);
    let count_on = |date: &Date| counts.get(date).copied().unwrap_or_default();
    let most = days.iter().map(count_on).map(|count| count.refused + count.shadow).max().unwrap_or(1);
    let bars: String = days.iter().map(|date| bar(*date, count_on(date), most)).collect();
    format!(
        "<div class=days>{bars}</div><div class=axis><span>{}</span>\
         <span><i></i> refused <i class=shadow></i> shadow mode</span><span>{last}</span></div>",
        days[0]
    )
}

fn days_shown(first: Date, last: Date) -> Vec<Date> {
    let mut days = Vec::new();
    for date in last.series(jiff::Span::new().days(-1)).take(MOST_DAYS) {
        if date < first && days.len() >= FEWEST_DAYS {
            break;
        }
        days.push(date);
    }
    days.reverse();
    days
}

fn bar(date: Date, DayCount { refused, shadow }: DayCount, most: usize) -> String {
    let label = if refused + shadow > 0 { (refused + shadow).to_string() } else { String::new() };
    format!(
        "<div title='{date}: {refused} refused, {shadow} in shadow mode'>{label}\
         <i class=shadow style='height:{}%'></i><i style='height:{}%'></i></div>",
        shadow * TALLEST_BAR / most,
        refused * TALLEST_BAR / most
    )
}

/// The commonest of the entries' `keys`.
fn ranking(title: &str, entries: &[&Entry], keys: impl Fn(&Entry) -> Vec<String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for key in entries.iter().flat_map(|entry| keys(entry)) {
        *counts.entry(key).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let row = |(key, count): &(String, usize)| {
        let width = count * 100 / counts[0].1;
        format!("<div class=rank><span>{}</span><b>{count}</b><i style='width:{width}%'></i></div>", escaped(key))
    };
    let rows: String =
        if counts.is_empty() { NOTHING.into() } else { counts.iter().take(MOST_RANKED).map(row).collect() };
    format!("<section><h2>{title}</h2>{rows}</section>")
}

fn rules(entry: &Entry) -> Vec<String> {
    let distinct: BTreeSet<String> = entry.findings.iter().map(|logged| logged.rule.clone()).collect();
    Vec::from_iter(distinct)
}

/// The latest first.
fn table(entries: &[&Entry]) -> String {
    if entries.is_empty() {
        return NOTHING.into();
    }
    let rows: String = entries.iter().rev().take(MOST_ROWS).map(|entry| row(entry)).collect();
    let mut table = format!("<table><tr><th>When<th>Command<th>Going to<th>Found</tr>{rows}</table>");
    if entries.len() > MOST_ROWS {
        table += &format!("<p class=none>And {} before these.</p>", counted(entries.len() - MOST_ROWS, "other"));
    }
    table
}

fn row(entry: &Entry) -> String {
    let findings: Vec<String> =
        entry.findings.iter().take(MOST_FINDINGS).map(|found| escaped(&finding(found))).collect();
    let cells = [
        escaped(&entry.time.replace(['T', 'Z'], " ")),
        escaped(&entry.command),
        escaped(&entry.destinations.join(", ")),
        findings.join("<br>"),
    ];
    format!("<tr><td>{}</tr>", cells.join("<td>"))
}

fn day(entry: &Entry) -> &str {
    entry.time.get(..10).unwrap_or_default()
}

fn escaped(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;
    use crate::model::caller::Caller;

    #[test]
    fn logged_text_never_becomes_markup() {
        let entry = Entry::new(jiff::Timestamp::UNIX_EPOCH, EntryKind::Refused, Caller::Agent, "<script>".into());
        let page = of(&[Entry { destinations: vec!["<script>".into()], ..entry }]);
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script>"));
    }

    #[test]
    fn the_chart_has_between_two_weeks_and_two_months() {
        let last = date(2026, 12, 31);
        assert_eq!(days_shown(last, last).len(), FEWEST_DAYS);
        assert_eq!(days_shown(date(2026, 12, 1), last).len(), 31);
        assert_eq!(days_shown(date(2026, 1, 1), last).len(), MOST_DAYS);
    }
}
