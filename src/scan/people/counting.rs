//! Fixtures whose streets or dates were made by counting: 120 Main St, 121 Main St, 122 Main St.

use super::region::{Standing, Value};
use super::{FEWEST_PEOPLE, Field};
use crate::sys::text::parsed;

/// Real neighbours and sorted birthdays count up too, so every email has to be made up as well.
pub fn mark_made_up(values: &mut [Value]) {
    let emails: Vec<&Value> = values.iter().filter(|value| value.field == Field::Email).collect();
    if emails.len() < FEWEST_PEOPLE || emails.iter().any(|email| email.standing != Standing::MadeUp) {
        return;
    }
    for field in [Field::StreetAddress, Field::BirthDate] {
        let column: Vec<&mut Value> = values.iter_mut().filter(|value| value.field == field).collect();
        let numbers: Vec<Option<i64>> = column.iter().map(|value| number_in(&value.plain)).collect();
        if rise_evenly(&numbers) {
            for value in column {
                value.standing = Standing::MadeUp;
            }
        }
    }
}

fn number_in(plain: &str) -> Option<i64> {
    parsed(plain.chars().filter(char::is_ascii_digit).collect::<String>())
}

/// Three steps in four are enough, since months end.
fn rise_evenly(numbers: &[Option<i64>]) -> bool {
    let is_even = |three: &&[Option<i64>]| match **three {
        [Some(first), Some(second), Some(third)] => first < second && second - first == third - second,
        _ => false,
    };
    let steps = numbers.windows(3);
    numbers.len() >= FEWEST_PEOPLE && steps.clone().filter(is_even).count() * 4 >= steps.len() * 3
}
