//! What a file's path says about the passwords in it.

use crate::model::rules::passwords;

pub struct File {
    pub role: Role,
    pub is_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A tool keeps its logins here.
    Credentials,
    /// A test or a translation.
    Fixture,
    /// A document, a template or the set-up of a throwaway container.
    Sample,
    Config,
    /// Code, or text with no name.
    Other,
}

impl File {
    pub fn at(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let name = path.rsplit('/').next().unwrap_or_default();
        let extension = name.rsplit('.').next().unwrap_or_default();
        // The folders above a project, such as /home/test, say nothing about its files.
        let telling_parts = if path.starts_with('/') { 2 } else { usize::MAX };
        let words = || path.rsplit('/').take(telling_parts).flat_map(|part| part.split(['.', '_', '-']));
        let role = if words().any(|word| passwords::FIXTURE_WORDS.has(word)) {
            Role::Fixture
        } else if words().any(|word| passwords::SAMPLE_WORDS.has(word)) {
            Role::Sample
        } else if passwords::CREDENTIAL_FILES.iter().any(|ending| path.ends_with(ending)) {
            Role::Credentials
        } else if passwords::CONFIG_EXTENSIONS.has(extension) || name.starts_with(".env") {
            Role::Config
        } else {
            Role::Other
        };
        Self { role, is_code: passwords::CODE_EXTENSIONS.has(extension) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_by_whole_words() {
        assert_eq!(File::at("latest/app.yml").role, Role::Config);
        assert_eq!(File::at("/home/test/shop/app.yml").role, Role::Config);
        assert_eq!(File::at("db_test.go").role, Role::Fixture);
        assert_eq!(File::at(".vscode/sftp.json").role, Role::Credentials);
        assert_eq!(File::at(".vscode/sftp.json.example").role, Role::Sample);
    }
}
