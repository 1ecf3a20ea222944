//! The INI files in which the publishers and uploaders keep their settings.

#[derive(Default)]
pub struct Ini {
    entries: Vec<Entry>,
}

struct Entry {
    /// Empty for the top of the file.
    section: String,
    /// Lower-case.
    key: String,
    value: String,
}

impl Ini {
    /// As Python's tools read it: a line that is indented below a key continues that one's value. aws nests keys that
    /// way, so a key in such a line is also kept, as `outer.inner`.
    pub fn parse(text: &str) -> Self {
        let (mut ini, mut section) = (Self::default(), String::new());
        // The entry whose value may go on, and how far its key is indented.
        let mut open: Option<(usize, usize)> = None;
        for whole_line in text.lines() {
            let (line, indent) = (whole_line.trim(), whole_line.len() - whole_line.trim_start().len());
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            let setting = line.split_once(['=', ':']).map(|(key, value)| (key.trim().to_lowercase(), value.trim()));
            if let Some((outer, outer_indent)) = open
                && indent > outer_indent
            {
                ini.entries[outer].value += &format!("\n{line}");
                if let Some((key, value)) = setting {
                    ini.set(&section, &format!("{}.{key}", ini.entries[outer].key), value);
                }
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                section = name.replace(['"', '\''], "").split_whitespace().collect::<Vec<_>>().join(" ");
                open = None;
            } else if let Some((key, value)) = setting {
                open = Some((ini.entries.len(), indent));
                ini.set(&section, &key, value);
            }
        }
        ini
    }

    /// For the tools to which indentation means nothing, such as npm and rclone.
    pub fn flat(text: &str) -> Self {
        Self::parse(&text.lines().map(str::trim).collect::<Vec<_>>().join("\n"))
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
        let mut entries = self.entries.iter();
        let entry = entries.rfind(|entry| entry.section == section && entry.key.eq_ignore_ascii_case(key))?;
        Some(entry.value.trim().to_string()).filter(|value| !value.is_empty())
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
    }

    #[test]
    fn an_indented_line_continues_a_value_unless_the_file_is_flat() {
        let text = "top=1\n[all]\nservers =\n  a\n  # no\n  b\n[a]\n  User: x\n    url = y\n";
        let ini = Ini::parse(text);
        assert_eq!(ini.get("", "top").unwrap(), "1");
        assert_eq!(ini.get("all", "servers").unwrap(), "a\nb");
        assert_eq!(ini.get("a", "url"), None);
        assert_eq!(Ini::flat(text).get("a", "url").unwrap(), "y");
    }
}
