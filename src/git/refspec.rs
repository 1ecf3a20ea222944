//! The parts of a refspec, such as `+refs/heads/*:refs/heads/mine/*`.

use bstr::ByteSlice;

/// What the `*` in `pattern` stands for in `name`, if that fits.
pub fn star<'n>(pattern: &[u8], name: &'n [u8]) -> Option<&'n [u8]> {
    let (before, after) = pattern.split_once_str("*")?;
    name.strip_prefix(before)?.strip_suffix(after)
}

/// The local ref that a refspec with a `*` would push to `remote_name`.
pub fn source_of(refspec: &[u8], remote_name: &[u8]) -> Option<Vec<u8>> {
    let refspec = refspec.strip_prefix(b"+").unwrap_or(refspec);
    let (source, target) = refspec.split_once_str(":").unwrap_or((refspec, refspec));
    Some(source.replace("*", star(target, remote_name)?))
}

/// Whether a negative refspec, which begins with `^`, leaves `name` out.
pub fn excludes(refspec: &[u8], name: &[u8]) -> bool {
    refspec.strip_prefix(b"^").is_some_and(|pattern| pattern == name || star(pattern, name).is_some())
}

/// The full form of a name on the remote. A short one is of the same kind as the ref that is pushed to it.
pub fn qualified(name: &[u8], source: Option<&[u8]>) -> Vec<u8> {
    if name.starts_with(b"refs/") {
        name.to_vec()
    } else if source.is_some_and(|source| source.starts_with(b"refs/tags/")) {
        [b"refs/tags/", name].concat()
    } else {
        [b"refs/heads/", name].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_name_leads_back_through_the_pattern() {
        let refspec = b"+refs/heads/*:refs/heads/mine/*";
        assert_eq!(source_of(refspec, b"refs/heads/mine/a/b"), Some(b"refs/heads/a/b".into()));
        assert_eq!(source_of(refspec, b"refs/heads/theirs/a"), None);
        assert_eq!(source_of(b"refs/heads/main", b"refs/heads/main"), None);
    }

    #[test]
    fn only_a_negative_refspec_excludes() {
        assert!(excludes(b"^refs/stash", b"refs/stash"));
        assert!(excludes(b"^refs/heads/wip-*", b"refs/heads/wip-1"));
        assert!(!excludes(b"refs/stash", b"refs/stash"));
    }

    #[test]
    fn a_short_name_is_a_tag_only_if_a_tag_is_pushed_to_it() {
        assert_eq!(qualified(b"v1", Some(b"refs/tags/v0")), b"refs/tags/v1");
        assert_eq!(qualified(b"v1", None), b"refs/heads/v1");
        assert_eq!(qualified(b"refs/notes/a", Some(b"refs/tags/v0")), b"refs/notes/a");
    }
}
