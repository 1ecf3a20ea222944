//! Presigned requests, which name the key that signed them. Its id is no secret without the key, and goes to whichever
//! host serves the link: a CDN, a custom domain or another store with the same protocol.

use bstr::ByteSlice;

/// The parameters that hold the id, in S3's two protocols and in those of Google, Alibaba and Tencent.
const KEY_ID_NAMES: [&str; 6] =
    ["x-amz-credential", "awsaccesskeyid", "googleaccessid", "ossaccesskeyid", "x-oss-credential", "q-ak"];
const KEY_ID_PREFIXES: [&str; 5] = ["AKIA", "ASIA", "GOOG", "LTAI", "AKID"];

/// Whether a query has a signature, or a form's field has the scope of one.
pub fn is_signed(text: &[u8]) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.contains_str("signature=") || lower.ends_with(b"/aws4_request")
}

/// `name=ID` less the prefix by which the scanner knows an id. The rest is scanned, so that nothing can hide in it.
pub fn without_key_prefix(pair: &[u8]) -> Option<Vec<u8>> {
    let (name, value) = pair.split_once_str("=")?;
    if !KEY_ID_NAMES.iter().any(|listed| name.eq_ignore_ascii_case(listed.as_bytes())) {
        return None;
    }
    let rest = KEY_ID_PREFIXES.iter().find_map(|prefix| value.strip_prefix(prefix.as_bytes()))?;
    Some([b"credential=", rest].concat())
}

/// The same for a header in which a signature names its key: `AWS4-HMAC-SHA256 Credential=ID/…, Signature=…`.
pub fn without_key_prefix_in_header(header: &[u8]) -> Vec<u8> {
    if !is_signed(header) {
        return header.to_vec();
    }
    let strip = |header: Vec<u8>, prefix| header.replacen(format!(" Credential={prefix}"), " Credential=", 1);
    KEY_ID_PREFIXES.iter().fold(header.to_vec(), strip)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_id_in_its_own_parameter_loses_its_prefix() {
        assert_eq!(without_key_prefix(b"X-Amz-Credential=AKIA1/2").unwrap(), b"credential=1/2");
        assert_eq!(without_key_prefix(b"X-Amz-Credential=ghp_1"), None);
        assert_eq!(without_key_prefix(b"note=AKIA1"), None);
    }
}
