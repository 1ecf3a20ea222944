//! What a cell says about a person, by its own shape or by its column's name.

use super::anchors::{self, Proof};
use super::{header, ids, names, streets};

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

impl Field {
    /// Goes by whole words, so `billing_address` is a street address and `ip_address` is nothing.
    pub fn of_header(name: &str) -> Option<Self> {
        header::field(name)
    }

    /// Only the fields that a whole cell shows by itself. A date may be any date, and bare digits any number, unless
    /// they are long and their checksum holds.
    pub fn of_value(cell: &str) -> Option<Self> {
        let cell = cell.trim();
        if ids::is_lettered_id(cell.as_bytes()) {
            return Some(Self::NationalId);
        }
        if let [anchor] = &anchors::find(cell.as_bytes())[..]
            && anchor.span.len() == cell.len()
        {
            let is_bare = cell.bytes().all(|byte| byte.is_ascii_digit());
            let is_shown = match anchor.proof {
                Proof::Shape => true,
                Proof::Likely => !is_bare || cell.len() >= 15,
                Proof::Header => false,
            };
            return is_shown.then_some(anchor.field);
        }
        if streets::is_address(cell) {
            return Some(Self::StreetAddress);
        }
        let name = names::at_start_of(cell)?;
        (name.text == cell && name.is_full && name.is_common).then_some(Self::FullName)
    }

    /// As a message names a column of them.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Email => "emails",
            Self::Phone => "phone numbers",
            Self::Card => "card numbers",
            Self::BankAccount => "bank accounts",
            Self::NationalId => "national ids",
            Self::StreetAddress => "street addresses",
            Self::BirthDate => "dates of birth",
            Self::FullName | Self::GivenName | Self::FamilyName => "names",
            Self::Locality => "towns",
            Self::SerialId => "serial ids",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_known_by_its_name_in_many_languages() {
        let columns = [
            (Field::Email, "E-Mail|email_address|recoveryEmail|Correo electrónico|メールアドレス"),
            (Field::Phone, "phone2|Téléphone|home_phone_number|Numéro de téléphone|手机号"),
            (Field::StreetAddress, "billing_address|Address Line 1|Straße|Endereço|住所"),
            (Field::BirthDate, "DOB|date_of_birth|Date de naissance|Data di nascita"),
            (Field::NationalId, "SSN|passport_no|Codice fiscale|CPF"),
            (Field::FullName, "name|customer_name|Full Name|氏名"),
            (Field::GivenName, "firstName|Prénom|spouse_first_name"),
            (Field::SerialId, "id|user_id|customer_number|CustomerID"),
        ];
        for (field, names) in columns {
            names.split('|').for_each(|name| assert_eq!(Field::of_header(name), Some(field), "{name}"));
        }
    }

    #[test]
    fn a_name_that_only_holds_such_a_word_is_nothing() {
        let names = "valid filename file_name product_name ip_address mac_address user_name username email_verified \
                     has_phone hotel paid product_id number";
        names.split(' ').for_each(|name| assert_eq!(Field::of_header(name), None, "{name}"));
    }

    #[test]
    fn a_value_is_known_only_if_it_shows_what_it_is() {
        let values = [
            (Field::Email, "ines.valdora@mailbox.org"),
            (Field::Phone, "(465) 863-0481|+14658630481|465.863.0481x12|06 12 94 56 78|090-4821-7736"),
            (Field::Card, "4111 1111 1111 1111|4111111111111111"),
            (Field::BankAccount, "DE89 3704 0044 0532 0130 00|GB82WEST12345698765432"),
            (Field::NationalId, "078-05-1120|529.982.247-25|12345678Z|RSSMRA85T10A562S|11010519491231002X"),
            (Field::StreetAddress, "12 Alder Street|Lindenstraße 4|12, rue de Lille|東京都港区芝5丁目2番1号"),
            (Field::FullName, "Maria Valdora"),
        ];
        for (field, cells) in values {
            cells.split('|').for_each(|cell| assert_eq!(Field::of_value(cell), Some(field), "{cell}"));
        }
        let others =
            "2024-01-15|2024-01-15 10:30:00|1700000000|192.168.100.200|48213.769999|Price|Blue Widget|a@1.2.3|";
        others.split('|').for_each(|cell| assert_eq!(Field::of_value(cell), None, "{cell}"));
    }
}
