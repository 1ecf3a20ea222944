//! Masks the passwords in a command. One that a person chose looks like any word, and shows only by its position.

use super::{HIDDEN, mask_runs, may_be_key, url, without_login};
use crate::model::names::{self, Secrecy};

/// The options with which database and directory clients take a password.
const PASSWORD_OPTIONS: [&str; 4] = ["-p", "-P", "-a", "-w"];
/// The options that take `user:password`.
const LOGIN_OPTIONS: [&str; 3] = ["-u", "-U", "--user"];
/// Words that a password follows in SQL, in Redis and in a header.
const PASSWORD_WORDS: [&str; 6] = ["password", "by", "auth", "requirepass", "bearer", "basic"];
/// What may stand, as a word of its own, between a name and its value.
const OPERATORS: [&str; 4] = ["=", ":", ":=", "=>"];
/// What a string begins and ends with in SQL.
const QUOTES: [&str; 3] = ["'", "\"", "$$"];

/// A command's words, with every password masked.
pub fn command(words: &[String]) -> Vec<String> {
    let mut masked = Vec::new();
    let mut previous = String::new();
    for word in words {
        if OPERATORS.contains(&word.as_str()) {
            // `name = value` is read as `name: value`.
            masked.push(word.clone());
            previous.push(':');
            continue;
        }
        if is_password(&previous, word) {
            masked.push(HIDDEN.into());
        } else {
            masked.push(mask_word(&previous, word));
        }
        previous.clone_from(word);
    }
    masked
}

fn is_password(previous: &str, word: &str) -> bool {
    if PASSWORD_OPTIONS.contains(&previous) {
        // With other programs these are switches, before another option or a device.
        let is_option = word.starts_with("--") || (word.starts_with('-') && word.len() == 2);
        return !is_option && !word.starts_with("/dev/");
    }
    if is_password_word(previous) {
        // As in `SET PASSWORD FOR me`.
        return !word.eq_ignore_ascii_case("for");
    }
    let follows_option = previous.starts_with('-') && !previous.contains('=');
    let follows_name = previous.ends_with(':') || word.starts_with('=');
    // In `Authorization: Bearer x`, the password is one word further on.
    (follows_option || follows_name) && sounds_secret(previous) && !is_password_word(word)
}

fn is_password_word(word: &str) -> bool {
    PASSWORD_WORDS.iter().any(|listed| word.eq_ignore_ascii_case(listed))
}

/// A word that is no password itself, but may hold one.
fn mask_word(previous: &str, word: &str) -> String {
    if let Some(option) = attached_password(word) {
        return format!("{option}{HIDDEN}");
    }
    let takes_login = LOGIN_OPTIONS.iter().any(|option| previous == *option || word.starts_with(option));
    if takes_login && let Some((user, _password)) = word.split_once([':', '%']) {
        return format!("{user}:{HIDDEN}");
    }
    // A statement, or a command for another machine.
    let has_words = word.contains(char::is_whitespace);
    let word = if has_words { without_sql_passwords(word) } else { without_login(word) };
    if let Some(at) = secret_assignment(&word) {
        return format!("{}{}{HIDDEN}", mask_word("", &word[..at]), &word[at..=at]);
    }
    if has_words {
        return command(&inner_words(&word)).join(" ");
    }
    // Oracle's clients take `user/password@database`.
    if let Some((user, rest)) = word.split_once('/')
        && !user.is_empty()
        && !user.contains(':')
        && let Some((_password, database)) = rest.rsplit_once('@')
    {
        return format!("{user}/{HIDDEN}@{database}");
    }
    mask_runs(&url(&word), may_be_key)
}

/// The option, if the word is one with a password in it, as in `-pwinter`.
fn attached_password(word: &str) -> Option<&'static str> {
    let is_terraforms = ["-auto-approve", "-parallelism="].iter().any(|option| word.starts_with(option));
    if word.len() <= 2 || is_terraforms {
        return None;
    }
    PASSWORD_OPTIONS.into_iter().find(|option| word.starts_with(option))
}

/// Masks the strings that follow `PASSWORD` or `IDENTIFIED` in the same statement. Each dialect puts other words
/// between the two, and some add the old password after the new one.
fn without_sql_passwords(mut sql: &str) -> String {
    let mut masked = String::new();
    while let Some(keyword_end) = password_keyword_end(sql) {
        let (before, rest) = sql.split_at(keyword_end);
        masked += before;
        sql = rest;
        let statement = rest.split(';').next().unwrap_or(rest);
        if let Some(start) = QUOTES.iter().filter_map(|quote| statement.find(quote)).min() {
            masked += &rest[..start];
            masked += HIDDEN;
            sql = after_statement(&rest[start..]);
        }
    }
    masked + sql
}

/// The end of the first name such as `PASSWORD`, `OLD_PASSWORD` or `IDENTIFIED`. An option is no such name.
fn password_keyword_end(sql: &str) -> Option<usize> {
    let mut start = 0;
    for piece in sql.split_inclusive(ends_name) {
        let name = piece.trim_end_matches(ends_name).to_ascii_lowercase();
        if name == "identified" || (name.ends_with("password") && !name.starts_with('-')) {
            return Some(start + name.len());
        }
        start += piece.len();
    }
    None
}

/// The statements after the one that `sql` begins in. Where the quotes do not pair up, there are none.
fn after_statement(sql: &str) -> &str {
    // Whether a backslash escapes a quote depends on the dialect, and on the shells in between.
    let certain = sql.split('\\').next().unwrap_or(sql);
    let mut quotes_seen = [0; QUOTES.len()];
    let mut end = 0;
    for piece in certain.split_inclusive(';') {
        end += piece.len();
        for (seen, quote) in quotes_seen.iter_mut().zip(QUOTES) {
            *seen += piece.matches(quote).count();
        }
        if piece.ends_with(';') && quotes_seen.iter().all(|seen| seen % 2 == 0) {
            return &sql[end - 1..];
        }
    }
    ""
}

/// Where the first name that sounds secret is given its value.
fn secret_assignment(word: &str) -> Option<usize> {
    let name_before = |at: usize| word[..at].rsplit(ends_name).next().unwrap_or_default();
    word.match_indices(['=', '(']).map(|(at, _)| at).find(|at| sounds_secret(name_before(*at)))
}

/// Splits at white space, but keeps a quoted password in one piece, so that all of it is masked.
fn inner_words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        if ends_inside_password(&words)
            && let Some(last) = words.last_mut()
        {
            last.push(' ');
            last.push_str(word);
        } else {
            words.push(word.into());
        }
    }
    words
}

fn ends_inside_password(words: &[String]) -> bool {
    let Some((last, earlier)) = words.split_last() else { return false };
    let has_open_quote = QUOTES.iter().any(|quote| last.matches(quote).count() % 2 == 1);
    let follows_name = match earlier {
        [.., name, operator] if OPERATORS.contains(&operator.as_str()) => sounds_secret(name),
        [.., previous] => is_password(previous, last),
        [] => false,
    };
    has_open_quote && (follows_name || attached_password(last).is_some())
}

fn ends_name(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && !"_-".contains(letter)
}

fn sounds_secret(name: &str) -> bool {
    let lower = name.to_lowercase();
    names::secrecy(name.as_bytes()) >= Secrecy::Key
        || ["pass", "pwd", "auth", "token", "secret", "cookie"].iter().any(|part| lower.contains(part))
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
    fn a_password_in_a_statement_goes_whatever_stands_before_it() {
        for statement in [
            "SET PASSWORD = 'winter'",
            "SET PASSWORD FOR me = 'cold winter'",
            "set password for 'me'@'%'='cold; winter'",
            "SET PASSWORD FOR me = PASSWORD('winter')",
            "ALTER USER me IDENTIFIED WITH plugin AS 'x' REPLACE 'winter'",
            "ALTER USER me IDENTIFIED BY'it''s; winter'",
            r"ALTER USER me IDENTIFIED BY 'it\'; winter'",
            "ALTER LOGIN me WITH PASSWORD = N'winter' OLD_PASSWORD = 'last winter'",
            "ALTER ROLE me PASSWORD $$cold winter$$",
            "host = db password = winter",
            "api_token = 'cold winter'",
            "api_token ='cold winter'",
            r#"mysql -e "SET PASSWORD FOR me = 'cold winter'""#,
        ] {
            let shown = command(&["sql".into(), statement.into()]).join(" ");
            assert!(!shown.contains("winter"), "{shown}");
        }
    }

    #[test]
    fn the_statements_around_a_password_stay() {
        let shown = masked(r#"mysql -e "DROP DATABASE a; SET PASSWORD FOR me = 'x'; DROP TABLE 'b'""#);
        assert_eq!(shown, "mysql -e DROP DATABASE a; SET PASSWORD FOR me = ****; DROP TABLE 'b'");
        assert_eq!(masked(r#"psql -c "DELETE FROM a WHERE b = 'c'""#), "psql -c DELETE FROM a WHERE b = 'c'");
    }

    #[test]
    fn a_short_key_goes_from_a_url_and_a_short_id_stays() {
        assert_eq!(masked("x https://me:Win/ter@a.example/k3j9x2m8q1w7"), "x https://me:****@a.example/k3j****");
        assert_eq!(masked("docker rm 3f9a1c77b2e0"), "docker rm 3f9a1c77b2e0");
    }
}
