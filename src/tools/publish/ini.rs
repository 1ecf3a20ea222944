//! Looks up a setting in a `.pypirc` or an `.npmrc`.

/// The last value of `key` in `section`, which is empty for the top of the file. An indented line continues a value.
pub fn value(text: &str, section: &str, key: &str) -> Option<String> {
    let (mut current, mut found) = ("", None::<String>);
    // How far the line with the key is indented, while its value may go on.
    let mut open_at = None;
    for whole_line in text.lines() {
        let line = whole_line.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let indent = whole_line.len() - whole_line.trim_start().len();
        if let (Some(value), Some(key_indent)) = (&mut found, open_at)
            && indent > key_indent
        {
            *value += &format!("\n{line}");
            continue;
        }
        open_at = None;
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            current = name;
        } else if let Some((name, value)) = line.split_once(['=', ':'])
            && current == section
            && name.trim().eq_ignore_ascii_case(key)
        {
            (found, open_at) = (Some(value.trim().into()), Some(indent));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_its_own_section_with_its_further_lines() {
        let text =
            "top=1\n[distutils]\nindex-servers =\n  a\n  # no\n  b\n[a]\n  Repository: https://a.example\n  user = x";
        assert_eq!(value(text, "", "top").unwrap(), "1");
        assert_eq!(value(text, "distutils", "index-servers").unwrap(), "\na\nb");
        assert_eq!(value(text, "a", "repository").unwrap(), "https://a.example");
        assert_eq!(value(text, "b", "repository"), None);
    }
}
