//! Reads a stream of server-sent events, as the HTML standard defines them.

use std::io::{self, BufRead};
use std::time::Duration;

use bstr::ByteSlice;

use crate::sys::text::parsed;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty for a message.
    pub name: String,
    /// Its lines are joined by a space, so that JSON keeps its meaning and is one line.
    pub data: Vec<u8>,
}

/// What the server has said of how to go on, should the stream end.
#[derive(Default)]
pub struct Resumption {
    pub last_id: Option<String>,
    pub delay: Option<Duration>,
}

/// The next event that has data. One that the end of the stream cuts short is dropped.
pub fn next(stream: &mut impl BufRead, resumption: &mut Resumption) -> io::Result<Option<Event>> {
    let (mut event, mut id, mut line) = (Event::default(), None, Vec::new());
    loop {
        line.clear();
        stream.read_until(b'\n', &mut line)?;
        let Some(line) = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) else { return Ok(None) };
        if line.is_empty() {
            resumption.last_id = id.take().or(resumption.last_id.take());
            if !event.data.trim_ascii().is_empty() {
                event.data.pop();
                return Ok(Some(event));
            }
            event = Event::default();
            continue;
        }
        let (field, value) = line.split_once_str(":").unwrap_or((line, b""));
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => event.data.extend(value.iter().chain(b" ")),
            b"event" if value != b"message" => event.name = value.to_str_lossy().into(),
            b"id" => id = Some(value.to_str_lossy().into()),
            b"retry" => resumption.delay = parsed(value).map(Duration::from_millis),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_empty_events_are_skipped_and_half_an_event_is_not_counted() {
        let mut stream =
            &b": ping\n\nid: 1\nretry: 5\ndata:\n\nevent: message\r\ndata: [1,\r\ndata:2]\r\n\r\nid: 2\ndata: 3\n"[..];
        let mut resumption = Resumption::default();
        assert_eq!(
            next(&mut stream, &mut resumption).unwrap(),
            Some(Event { name: "".into(), data: b"[1, 2]".into() })
        );
        assert_eq!(next(&mut stream, &mut resumption).unwrap(), None);
        assert_eq!((resumption.last_id.as_deref(), resumption.delay), (Some("1"), Some(Duration::from_millis(5))));
    }
}
