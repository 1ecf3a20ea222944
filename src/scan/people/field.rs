//! What a cell says about a person, by its own shape or by its column's name.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Email,
    Phone,
    Card,
    BankAccount,
    NationalId,
    StreetAddress,
    BirthDate,
    FullName,
    GivenName,
    FamilyName,
    /// A town, a region or a postcode.
    Locality,
    /// A customer's or a row's number.
    SerialId,
}

/// The first that a column's name fits counts.
const BY_HEADER: [(Field, &[&str]); 12] = [
    (Field::Email, &["email", "mail"]),
    (Field::Phone, &["phone", "mobile", "telefon"]),
    (Field::Card, &["cardnumber", "creditcard"]),
    (Field::BankAccount, &["iban", "bankaccount"]),
    (Field::NationalId, &["ssn", "nationalid", "passport"]),
    (Field::StreetAddress, &["street", "address"]),
    (Field::BirthDate, &["birth", "born", "dob"]),
    (Field::GivenName, &["firstname", "givenname"]),
    (Field::FamilyName, &["lastname", "surname", "familyname"]),
    (Field::FullName, &["name"]),
    (Field::Locality, &["city", "town", "zip", "postcode"]),
    (Field::SerialId, &["id"]),
];

impl Field {
    pub fn of_header(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        BY_HEADER.iter().find(|(_, words)| words.iter().any(|word| name.contains(word))).map(|(field, _)| *field)
    }

    /// Only the fields that a whole cell shows by itself.
    pub fn of_value(cell: &str) -> Option<Self> {
        let digits = cell.bytes().filter(u8::is_ascii_digit).count();
        let is_dialled = cell.bytes().all(|byte| byte.is_ascii_digit() || b"+-(). ".contains(&byte));
        if cell.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.')) {
            return Some(Self::Email);
        }
        (is_dialled && (9..=15).contains(&digits) && digits < cell.len()).then_some(Self::Phone)
    }
}
