//! Locations, and their aliases, which may be used before they are defined.

use hlolift_ir::Result;
use rustc_hash::FxHashMap;

use super::scan;
use crate::cursor::{Cursor, Source};
use crate::mlir::definitions::{Definitions, Link, UNKNOWN, is_own_name};
use crate::mlir::{Location, LocationId};
use crate::suggest::excerpt;

#[derive(Default)]
pub struct Locations<'t> {
    numbers: FxHashMap<&'t str, usize>,
    /// The `loc(...)` of each alias.
    texts: Vec<&'t str>,
    resolved: Vec<Option<LocationId>>,
}

impl<'t> Locations<'t> {
    pub fn define(&mut self, alias: &'t str, text: &'t str) {
        self.numbers.insert(alias, self.texts.len());
        self.texts.push(text);
        self.resolved.push(None);
    }

    /// Reads the `loc(...)` of an op or an argument.
    pub fn resolve(
        &mut self,
        source: Source<'t>,
        definitions: &mut Definitions<'t>,
        text: Option<&'t str>,
    ) -> Result<LocationId> {
        let Some(text) = text else { return Ok(UNKNOWN) };
        let link = |text| link(&mut source.cursor(text), &self.numbers);
        let (own, alias) = link(text)?;
        let inner = alias.map(|alias| definitions.follow(&mut self.resolved, alias, |alias| link(self.texts[alias])));
        Ok(definitions.wrap(own, inner.unwrap_or(Ok(UNKNOWN))?))
    }
}

/// Reads a location as far as its innermost frame or an alias. Each comes first in what holds it.
fn link<'t>(cursor: &mut Cursor<'t>, aliases: &FxHashMap<&str, usize>) -> Result<Link<'t>> {
    let mut own = Location::default();
    loop {
        if cursor.rest().starts_with('#') {
            let alias = scan::marked_name(cursor);
            let missing = || cursor.source.invalid(alias, format!("the location `{}` is not defined", excerpt(alias)));
            return Ok((own, Some(*aliases.get(alias).ok_or_else(missing)?)));
        }
        if cursor.rest().starts_with('"') {
            let text = scan::text(cursor)?;
            if cursor.eat(":") {
                own.file = Some(text);
                own.line = cursor.parse("a line")?;
                own.column = if cursor.eat(":") { cursor.parse("a column")? } else { 0 };
                return Ok((own, None));
            }
            own.name = own.name.or(is_own_name(&text).then_some(text));
            if cursor.eat("(") {
                continue;
            }
            return Ok((own, None));
        }
        match scan::name(cursor) {
            "unknown" => return Ok((own, None)),
            "loc" | "callsite" => cursor.expect("(")?,
            "fused" => {
                if cursor.rest().starts_with('<') {
                    scan::angles(cursor)?;
                }
                cursor.expect("[")?;
                if cursor.eat("]") {
                    return Ok((own, None));
                }
            }
            other => return Err(cursor.misread(other, "a location")),
        }
    }
}
