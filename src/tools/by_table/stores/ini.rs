//! The INI files in which the uploaders keep their settings.

#[derive(Default)]
pub struct Ini {
    entries: Vec<Entry>,
}

struct Entry {
    section: String,
    /// Lower-case. A key that is indented below one with no value, as aws nests them, is `outer.inner`.
    key: String,
    value: String,
}

impl Ini {
    pub fn parse(text: &str) -> Self {
        let (mut ini, mut section) = (Self::default(), String::new());
        let mut outer: Option<(usize, String)> = None;
        for line in text.lines() {
            let (plain, indent) = (line.trim(), line.len() - line.trim_start().len());
            if plain.starts_with(['#', ';']) {
                continue;
            }
            if let Some((name, _)) = plain.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                section = name.replace(['"', '\''], "").split_whitespace().collect::<Vec<_>>().join(" ");
                outer = None;
                continue;
            }
            let Some((key, value)) = plain.split_once(['=', ':']) else { continue };
            let (mut key, value) = (key.trim().to_lowercase(), value.trim());
            match &outer {
                Some((outer_indent, outer_key)) if indent > *outer_indent => key = format!("{outer_key}.{key}"),
                _ if value.is_empty() => outer = Some((indent, key.clone())),
                _ => outer = None,
            }
            ini.set(&section, &key, value);
        }
        ini
    }

    /// Adds `later`, whose settings win.
    pub fn extend(&mut self, later: Self) {
        self.entries.extend(later.entries);
    }

    pub fn set(&mut self, section: &str, key: &str, value: &str) {
        self.entries.push(Entry { section: section.into(), key: key.into(), value: value.into() });
    }

    /// A setting that is there and not empty.
    pub fn get(&self, section: &str, key: &str) -> Option<String> {
        let entry = self.entries.iter().rfind(|entry| entry.section == section && entry.key == key)?;
        Some(entry.value.clone()).filter(|value| !value.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_keys_end_where_the_indentation_does() {
        let ini = Ini::parse("[profile  \"a\"]\ns3 =\n  url = http://x\n# url = z\nURL: y\n");
        assert_eq!(ini.get("profile a", "s3.url").unwrap(), "http://x");
        assert_eq!(ini.get("profile a", "url").unwrap(), "y");
        assert_eq!(ini.get("profile a", "s3"), None);
    }
}
