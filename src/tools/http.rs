//! What the head of an HTTP request sends, and in which of its places a call signs in.

use bstr::ByteSlice;

use super::{presigned, web};
use crate::model::destination::Url;
use crate::model::effect::Source;
use crate::model::finding::Position;

const USUAL_METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// Vault and `npm adduser` sign in by PUT, at a path with one of these.
const SIGN_IN_WORDS: [&str; 8] = ["auth", "login", "signin", "session", "sessions", "token", "tokens", "user"];

pub struct Head {
    pub method: String,
    pub url: String,
    /// Their names are in lower case.
    pub headers: Vec<(String, Vec<u8>)>,
}

impl Head {
    /// A header's values as one list. It is empty if there are none.
    pub fn text(&self, name: &str) -> String {
        let values = self.headers.iter().filter(|(own, _)| own == name).map(|(_, value)| value.to_str_lossy());
        values.collect::<Vec<_>>().join(",")
    }

    /// The content type, without its parameters.
    pub fn media_type(&self) -> String {
        self.text("content-type").split(';').next().unwrap_or_default().trim().to_lowercase()
    }

    /// Whether the body is something to be stored, in which a field named `password` is content like any other.
    pub fn stores_body(&self) -> bool {
        if self.method != "PUT" {
            return false;
        }
        let path = Url::split(&self.url).path.to_lowercase();
        path.ends_with(".json") || !path.split('/').any(|segment| SIGN_IN_WORDS.contains(&segment))
    }

    pub fn sources(&self) -> Vec<Source> {
        let mut sources = web::url("the URL", self.url.as_bytes());
        if !USUAL_METHODS.contains(&&*self.method) {
            sources.push(Source::name("the method", &*self.method));
        }
        // Each source is a scan of its own, so the many ordinary headers share one.
        let mut ordinary = Vec::new();
        for (name, value) in &self.headers {
            let label = format!("the header {name}");
            match &**name {
                "host" if Url::split(&value.to_str_lossy()).host == Url::split(&self.url).host => {}
                "host" | "origin" | "referer" => sources.extend(web::url(&label, value)),
                _ => match header(&label, name, value) {
                    Source::Text { text, position: Position::Name, .. } => ordinary.push(text),
                    signs_in => sources.push(signs_in),
                },
            }
        }
        sources.push(Source::name("the headers", ordinary.join(&b'\n')));
        sources
    }
}

fn header(label: &str, name: &str, value: &[u8]) -> Source {
    let line = [name.as_bytes(), b": ", value].concat();
    match name {
        // A browser's WebSocket can set no other header, so servers take their token in this one.
        "sec-websocket-protocol" => Source::Text { label: label.into(), text: line, position: Position::SignIn },
        "authorization" => web::header(label, &presigned::without_key_prefix_in_header(&line)),
        _ => web::header(label, &line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::testing::describe;

    fn parts(headers: &[(&str, &str)]) -> Vec<String> {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().into())).collect();
        Head { method: "GET".into(), url: "https://a.example/b".into(), headers }
            .sources()
            .iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn headers_that_sign_in_are_set_apart_from_the_rest() {
        let parts = parts(&[("host", "a.example:443"), ("accept", "*/*"), ("cookie", "a=b")]);
        assert_eq!(parts, ["Address a.example/b", "SignIn cookie: a=b", "Name accept: */*"]);
    }

    #[test]
    fn a_host_header_that_names_another_host_is_sent_too() {
        assert!(parts(&[("host", "c.example")]).contains(&"Address c.example".into()));
    }
}
