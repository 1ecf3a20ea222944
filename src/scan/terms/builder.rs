//! Gathers listed terms and the values of tables, and writes the index of them.

use super::cells::{CellsWriter, Sort};
use super::columns::{Column, Role, rows_with_placeholder_names};
use super::date::Written;
use super::index::TermsWriter;
use super::origin::{OriginId, Origins};
use super::skeleton::Skeleton;
use crate::model::table::Table;

#[derive(Default)]
pub struct Builder<'t> {
    terms: TermsWriter<'t>,
    cells: CellsWriter,
    origins: Origins,
    /// Rows are numbered through all tables, so that values of two tables never share one.
    rows: u32,
}

/// The distinct values of some tables.
#[derive(Default)]
pub struct Census<'t> {
    /// Those that count, alone or with their row.
    pub terms: Vec<&'t str>,
    pub dropped: Vec<&'t str>,
}

impl<'t> Builder<'t> {
    /// Each of `terms` matches alone. `source` is empty for those that the user listed by hand.
    pub fn add_terms(&mut self, terms: impl Iterator<Item = &'t str>, source: &str) {
        let origin = if source.is_empty() { OriginId::LISTED } else { self.origins.add(source, "") };
        for term in terms {
            self.terms.add(term, origin);
            let is_number = term.bytes().all(|byte| byte.is_ascii_digit());
            if !is_number && let Some(date) = Written::parse(term) {
                date.readings().for_each(|reading| self.cells.add_date(reading, term, Sort::LoneDate, origin, &[]));
            }
        }
    }

    pub fn add_table(&mut self, table: &'t Table) {
        let placeholders = rows_with_placeholder_names(table);
        let mut scratch = Skeleton::default();
        for column in Column::all_of(table) {
            let origin = self.origins.add(&table.source, column.header());
            let mut name_parts = Vec::new();
            for same in column.values(&placeholders).chunk_by(|one, next| one.0 == next.0) {
                let value = same[0].0;
                let rows: Vec<u32> = same.iter().map(|(_, row)| self.rows + row).collect();
                match column.role(value, &mut scratch) {
                    Role::Dropped => {}
                    Role::Alone => self.terms.add(value, origin),
                    Role::Street(street) => self.terms.add(street, origin),
                    Role::Weak(sort) => self.cells.add(value, sort, origin, &rows),
                    Role::Date { readings, sort } => {
                        readings
                            .into_iter()
                            .for_each(|reading| self.cells.add_date(reading, value, sort, origin, &rows));
                    }
                    Role::FullName { name, is_distinctive } => {
                        if is_distinctive {
                            self.terms.add(value, origin);
                        }
                        for row in rows {
                            name_parts.extend([(Sort::Given, name.given, row), (Sort::Family, name.family, row)]);
                        }
                    }
                }
            }
            self.add_name_parts(name_parts, origin);
        }
        self.rows += table.rows().count() as u32;
    }

    pub fn finish(self) -> anyhow::Result<Vec<u8>> {
        self.terms.finish(&self.origins.0, &self.cells.finish())
    }

    fn add_name_parts(&mut self, mut parts: Vec<(Sort, &str, u32)>, origin: OriginId) {
        parts.sort_unstable();
        for same in parts.chunk_by(|one, next| (one.0, one.1) == (next.0, next.1)) {
            let (sort, part, _) = same[0];
            let rows: Vec<u32> = same.iter().map(|(_, _, row)| *row).collect();
            self.cells.add(part, sort, origin, &rows);
        }
    }
}

impl<'t> Census<'t> {
    pub fn of(tables: &'t [Table]) -> Self {
        let mut census = Self::default();
        tables.iter().for_each(|table| census.add(table));
        // A value may be dropped in one place and count in another.
        census.terms.sort_unstable();
        census
            .dropped
            .retain(|value| census.terms.get(census.terms.partition_point(|term| term < value)) != Some(value));
        census
    }

    fn add(&mut self, table: &'t Table) {
        let placeholders = rows_with_placeholder_names(table);
        let mut scratch = Skeleton::default();
        let mut weak_values = Vec::new();
        let mut weak_fields_of_row = vec![0; table.rows().count()];
        for column in Column::all_of(table) {
            for same in column.values(&placeholders).chunk_by(|one, next| one.0 == next.0) {
                let value = same[0].0;
                match column.role(value, &mut scratch) {
                    Role::Dropped => self.dropped.push(value),
                    role if role.weak_fields() == 0 => self.terms.push(value),
                    role => {
                        let rows: Vec<usize> = same.iter().map(|(_, row)| *row as usize).collect();
                        rows.iter().for_each(|row| weak_fields_of_row[*row] += role.weak_fields());
                        weak_values.push((value, rows));
                    }
                }
            }
        }
        for (value, rows) in weak_values {
            let has_partner = rows.iter().any(|row| weak_fields_of_row[*row] >= 2);
            if has_partner { self.terms.push(value) } else { self.dropped.push(value) }
        }
    }
}
