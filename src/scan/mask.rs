//! Takes credentials out of text that we are about to show or keep.
//!
//! The scanner must not cry wolf, so it passes much that may be a secret. Here a mistake costs only a few letters of
//! a message, so whatever could be one goes, by its looks or by where it stands.

use super::names::{self, Secrecy};
use super::{Hit, Scanner, random};
use crate::model::finding::mask;

const HIDDEN: &str = "****";
/// The options with which database and directory clients take a password.
const PASSWORD_OPTIONS: [&str; 4] = ["-p", "-P", "-a", "-w"];
/// Words that a password follows in SQL, in Redis and in a header.
const PASSWORD_WORDS: [&str; 6] = ["password", "by", "auth", "requirepass", "bearer", "basic"];

/// Any text: a path, a host, a cause.
pub fn text(scanner: &Scanner, text: &str) -> String {
    let text = hits(scanner, text, Hit::is_credential);
    let text: String = text.split_inclusive(char::is_whitespace).map(without_login).collect();
    runs(&text, |run| run.len() >= 20 && random::mixes_case(run) && random::looks_random(run))
}

/// The path of a URL, where a key in hex is as likely as any other.
pub fn address(scanner: &Scanner, path: &str) -> String {
    runs(&text(scanner, path), may_be_key)
}

/// The private terms, and what the private patterns match.
pub fn terms(scanner: &Scanner, text: &str) -> String {
    hits(scanner, text, |hit| !hit.is_credential())
}

/// A command's words. A password that a person chose shows only by its position.
pub fn command(words: &[String]) -> Vec<String> {
    let mut masked = Vec::new();
    let mut previous = "";
    for word in words {
        masked.push(if is_password(previous, word) { HIDDEN.into() } else { command_word(previous, word) });
        previous = word;
    }
    masked
}

fn is_password(previous: &str, word: &str) -> bool {
    if PASSWORD_OPTIONS.contains(&previous) {
        // With other programs these are switches, before another option or a device.
        let is_option = word.starts_with("--") || word.starts_with('-') && word.len() == 2;
        return !is_option && !word.starts_with("/dev/");
    }
    let is_label = previous.starts_with('-') && !previous.contains('=') || previous.ends_with(':');
    is_label && sounds_secret(previous) && !PASSWORD_WORDS.contains(&&*word.to_lowercase())
        || PASSWORD_WORDS.contains(&&*previous.to_lowercase())
}

fn command_word(previous: &str, word: &str) -> String {
    if let Some(option) = attached_password(word) {
        return format!("{option}{HIDDEN}");
    }
    let takes_login = ["-u", "-U", "--user"].iter().any(|option| previous == *option || word.starts_with(option));
    if takes_login && let Some((user, _)) = word.split_once([':', '%']) {
        return format!("{user}:{HIDDEN}");
    }
    if let Some(at) = secret_assignment(word) {
        return format!("{}{}{HIDDEN}", command_word("", &word[..at]), &word[at..=at]);
    }
    // A statement, or a command for another machine.
    if word.contains(char::is_whitespace) {
        let inner = word.split_whitespace().map(String::from).collect::<Vec<_>>();
        return command(&join_quoted(inner)).join(" ");
    }
    // Oracle's clients take `user/password@database`.
    if let Some((user, rest)) = word.split_once('/').filter(|(user, _)| !user.is_empty() && !user.contains(':'))
        && let Some((_, database)) = rest.rsplit_once('@')
    {
        return format!("{user}/{HIDDEN}@{database}");
    }
    runs(&without_login(word), may_be_key)
}

/// The option, if the word is one with a password in it, as in `-pwinter`.
fn attached_password(word: &str) -> Option<&'static str> {
    let is_terraforms = ["-auto-approve", "-parallelism="].iter().any(|option| word.starts_with(option));
    PASSWORD_OPTIONS.into_iter().find(|option| word.len() > 2 && word.starts_with(option) && !is_terraforms)
}

/// Where the first name that sounds secret is given its value.
fn secret_assignment(word: &str) -> Option<usize> {
    word.match_indices(['=', '(']).map(|(at, _)| at).find(|at| ends_in_secret_name(&word[..*at]))
}

/// Puts together again the words that a quote holds, so that all of a password with spaces is masked.
fn join_quoted(words: Vec<String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        let is_open = |last: &&mut String| ['\'', '"'].iter().any(|quote| last.matches(*quote).count() % 2 == 1);
        let follows_name = joined.len() > 1 && is_password(&joined[joined.len() - 2], "");
        match joined.last_mut().filter(is_open) {
            Some(last) if follows_name || attached_password(last).is_some() => *last += &format!(" {word}"),
            _ => joined.push(word),
        }
    }
    joined
}

fn ends_in_secret_name(text: &str) -> bool {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    sounds_secret(text.rsplit(|letter| !is_in_name(letter)).next().unwrap_or_default())
}

fn sounds_secret(name: &str) -> bool {
    let lower = name.to_lowercase();
    names::secrecy(name.as_bytes()) >= Secrecy::Key
        || ["pass", "pwd", "auth", "token", "secret", "cookie"].iter().any(|part| lower.contains(part))
}

/// `user:password@host`, with or without a scheme.
fn without_login(word: &str) -> String {
    let start = word.find("://").map_or(0, |at| at + 3);
    let login = word[start..].rsplit_once('@').and_then(|(login, host)| Some((login.split_once(':')?.0, host)));
    match login {
        Some((user, host)) if !user.contains('/') => format!("{}{user}:{HIDDEN}@{host}", &word[..start]),
        _ => word.into(),
    }
}

fn may_be_key(run: &[u8]) -> bool {
    let is_mixed = random::mixes_case(run) || run.iter().any(u8::is_ascii_digit);
    let is_hex = run.len() >= 32 && run.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    is_hex || run.len() >= 16 && is_mixed && random::looks_random(run)
}

/// Masks each run of a token's letters that `is_secret`.
fn runs(text: &str, is_secret: fn(&[u8]) -> bool) -> String {
    let is_in_token = |letter: char| letter.is_ascii_alphanumeric() || "_-+".contains(letter);
    let mut masked = String::new();
    for piece in text.split_inclusive(|letter| !is_in_token(letter)) {
        let run = piece.trim_end_matches(|letter| !is_in_token(letter));
        if is_secret(run.as_bytes()) {
            masked += &mask(run.as_bytes());
            masked += &piece[run.len()..];
        } else {
            masked += piece;
        }
    }
    masked
}

fn hits(scanner: &Scanner, text: &str, is_hidden: fn(&Hit) -> bool) -> String {
    let (text, mut masked, mut copied) = (text.as_bytes(), Vec::new(), 0);
    for hit in scanner.hits(text, "").into_iter().filter(is_hidden) {
        if hit.span.start >= copied {
            masked.extend(&text[copied..hit.span.start]);
            masked.extend(mask(&hit.value).bytes());
        }
        copied = copied.max(hit.span.end);
    }
    masked.extend(&text[copied..]);
    String::from_utf8_lossy(&masked).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        command(&shell_words::split(line).unwrap()).join(" ")
    }

    #[test]
    fn a_chosen_password_goes_wherever_a_client_takes_it() {
        for line in [
            "mysql -uroot -pwinter -e 'DROP TABLE a'",
            "mysql --password=winter",
            "redis-cli -a winter flushall",
            "redis-cli --pass winter flushall",
            "sqlcmd -U sa -P 'cold winter'",
            "psql 'host=db password=winter' -c x",
            "psql postgres://me:win@ter@db/app",
            "sqlplus me/winter@db",
            "curl -u me:winter -H 'Authorization: Bearer winter'",
            "docker exec -e MYSQL_PWD=winter db mysql",
            "ssh db \"mysql -p'cold winter' -e 'DROP TABLE a'\"",
            "psql -c \"ALTER USER me PASSWORD 'cold winter'\"",
            "terraform destroy -var db_password=winter",
            "mongosh --eval 'db.auth(\"me\", \"winter\")'",
        ] {
            assert!(!masked(line).contains("ter@") && !masked(line).contains("winter"), "{}", masked(line));
        }
    }

    #[test]
    fn the_words_that_say_what_a_command_does_stay() {
        for line in ["kubectl delete secret tls -n prod", "terraform destroy -auto-approve", "wipefs -a /dev/sda"] {
            assert_eq!(masked(line), line);
        }
        assert_eq!(masked("mysql -px -e 'DROP TABLE a'"), "mysql -p**** -e DROP TABLE a");
    }

    #[test]
    fn ordinary_names_stay_readable() {
        let scanner = Scanner::default();
        for name in
            ["src/components/UserProfileSettingsPanel.tsx", "git@forge.example:me/app", "xdg-dbus-proxy/xdg-dbus-proxy"]
        {
            assert_eq!(address(&scanner, name), name);
        }
    }
}
