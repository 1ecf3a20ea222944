//! The log for people: as lines, as CSV and as a page. Logged text stays text in all three.

use std::collections::BTreeMap;

use crate::oversight::log::{Entry, Event, Noted};
use crate::sys::text::{counted, parsed, printable};

pub fn lines(entry: &Entry) -> String {
    let local = |time: jiff::Timestamp| time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %T").to_string();
    let time = parsed(&entry.time).map_or(entry.time.clone(), local);
    let head = format!(
        "{time}  {:<10} {}{}  ({}{})",
        word(entry.event),
        entry.command,
        heading_for(entry),
        word(entry.caller),
        if entry.id.is_empty() { String::new() } else { format!(", {}", entry.id) }
    );
    [head]
        .into_iter()
        .chain(entry.findings.iter().map(|noted| format!("    {}", finding(noted))))
        .map(|line| printable(&line) + "\n")
        .collect()
}

/// What the `notify` command reads.
pub fn announcement(entry: &Entry) -> String {
    let head = format!("looselips refused {}{} in {}", entry.command, heading_for(entry), entry.folder);
    let review = format!("To review it: looselips approve {}", entry.id);
    [head]
        .into_iter()
        .chain(entry.findings.iter().take(5).map(finding))
        .chain([review])
        .map(|line| printable(&line) + "\n")
        .collect()
}

pub fn csv(entries: &[Entry]) -> anyhow::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([
        "number",
        "time",
        "event",
        "caller",
        "id",
        "command",
        "folder",
        "routes",
        "destinations",
        "findings",
        "configs",
        "hash",
    ])?;
    for entry in entries {
        let Entry { number, time, id, command, folder, routes, destinations, configs, hash, .. } = entry.clone();
        let findings = entry.findings.iter().map(finding).collect::<Vec<_>>().join("; ");
        let cells = [
            number.to_string(),
            time,
            word(entry.event),
            word(entry.caller),
            id,
            command,
            folder,
            routes.join(" "),
            destinations.join(" "),
            findings,
            configs.join("; "),
            hash,
        ];
        // A spreadsheet would run a cell that begins like a formula.
        table.write_record(cells.map(|cell| {
            format!(
                "{}{}",
                if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" },
                printable(&cell)
            )
        }))?;
    }
    Ok(table.into_inner()?)
}

/// One self-contained page, with no script in it.
pub fn page(entries: &[Entry]) -> String {
    let of = |events: &[Event]| entries.iter().filter(|entry| events.contains(&entry.event)).collect::<Vec<_>>();
    let (refused, shadow) = (of(&[Event::Refused, Event::Asked]), of(&[Event::Shadow]));
    let let_through = of(&[Event::Redeemed, Event::Overridden, Event::Snoozed]).len();
    let tiles = [
        (refused.len(), "refused or asked"),
        (shadow.len(), "would have been stopped, in shadow mode"),
        (let_through, "let through by the user"),
    ];
    let tiles: String = tiles.iter().map(|(count, what)| format!("<div><b>{count}</b>{what}</div>")).collect();
    let both: Vec<&Entry> = refused.iter().chain(&shadow).copied().collect();
    let rules = |entry: &Entry| {
        entry
            .findings
            .iter()
            .map(|noted| noted.rule.clone())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    };
    let rankings = [
        ("By route", ranking(&both, |entry| entry.routes.clone())),
        ("By rule", ranking(&both, rules)),
        ("By destination", ranking(&both, |entry| entry.destinations.clone())),
    ];
    let rankings: String =
        rankings.iter().map(|(title, rows)| format!("<section><h2>{title}</h2>{rows}</section>")).collect();
    let period = entries.first().zip(entries.last()).map_or("The log is empty.".into(), |(first, last)| {
        format!("From {} to {}, in UTC.", escaped(day(first)), escaped(day(last)))
    });
    let body = format!(
        "<p>{period}</p><div class=tiles>{tiles}</div><h2>Over time</h2>{}<div class=rankings>{rankings}</div>\
         <h2>What shadow mode would have stopped</h2>{}<h2>Latest refusals</h2>{}",
        days(&both),
        table(&shadow),
        table(&refused),
    );
    include_str!("page.html").replace("BODY", &body)
}

/// A bar for each of the last 60 days, up to the last entry.
fn days(entries: &[&Entry]) -> String {
    let dates: Vec<jiff::civil::Date> = entries.iter().filter_map(|entry| parsed(day(entry))).collect();
    let (Some(first), Some(last)) = (dates.iter().min(), dates.iter().max()) else {
        return "<p class=none>Nothing.</p>".into();
    };
    let mut shown: Vec<_> = last
        .series(jiff::Span::new().days(-1))
        .take(60)
        .enumerate()
        .take_while(|(back, date)| date >= first || *back < 14)
        .map(|(_, date)| date.to_string())
        .collect();
    shown.reverse();
    let count = |date: &str, in_shadow| {
        entries.iter().filter(|entry| day(entry) == date && (entry.event == Event::Shadow) == in_shadow).count()
    };
    let most = shown.iter().map(|date| count(date, false) + count(date, true)).max().unwrap_or(1).max(1);
    let bar = |date: &String| {
        let (refused, shadow) = (count(date, false), count(date, true));
        let label = if refused + shadow > 0 { (refused + shadow).to_string() } else { String::new() };
        format!(
            "<div title='{date}: {refused} refused, {shadow} in shadow mode'>{label}<i class=shadow style='height:{}%'></i><i style='height:{}%'></i></div>",
            shadow * 85 / most,
            refused * 85 / most
        )
    };
    format!(
        "<div class=days>{}</div><div class=axis><span>{}</span><span><i></i> refused <i class=shadow></i> shadow mode</span><span>{last}</span></div>",
        shown.iter().map(bar).collect::<String>(),
        shown[0]
    )
}

fn ranking(entries: &[&Entry], keys: impl Fn(&Entry) -> Vec<String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    entries.iter().flat_map(|entry| keys(entry)).for_each(|key| *counts.entry(key).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let row = |(key, count): &(String, usize)| {
        format!(
            "<div class=rank><span>{}</span><b>{count}</b><i style='width:{}%'></i></div>",
            escaped(key),
            count * 100 / counts[0].1
        )
    };
    if counts.is_empty() { "<p class=none>Nothing.</p>".into() } else { counts.iter().take(10).map(row).collect() }
}

fn table(entries: &[&Entry]) -> String {
    const MOST: usize = 100;
    let row = |entry: &&Entry| {
        let findings: Vec<String> = entry.findings.iter().take(5).map(|noted| escaped(&finding(noted))).collect();
        let cells = [
            escaped(&entry.time.replace(['T', 'Z'], " ")),
            escaped(&entry.command),
            escaped(&entry.destinations.join(", ")),
            findings.join("<br>"),
        ];
        format!("<tr><td>{}</tr>", cells.join("<td>"))
    };
    let more = if entries.len() > MOST {
        format!("<p class=none>And {} before these.</p>", counted(entries.len() - MOST, "other"))
    } else {
        String::new()
    };
    match entries.iter().rev().take(MOST).map(row).collect::<String>() {
        rows if rows.is_empty() => "<p class=none>Nothing.</p>".into(),
        rows => format!("<table><tr><th>When<th>Command<th>Going to<th>Found</tr>{rows}</table>{more}"),
    }
}

fn finding(Noted { rule, found, place, .. }: &Noted) -> String {
    format!("{place}: {found} ({rule})")
}

fn heading_for(entry: &Entry) -> String {
    if entry.destinations.is_empty() { String::new() } else { format!(" → {}", entry.destinations.join(", ")) }
}

fn day(entry: &Entry) -> &str {
    entry.time.get(..10).unwrap_or_default()
}

/// The name that a variant has in the log.
fn word(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

fn escaped(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}
