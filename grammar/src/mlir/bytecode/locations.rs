//! Locations, which are attributes of the `builtin` dialect.

use hlolift_ir::Result;

use super::Decoder;
use super::sections::Tables;
use super::stream::Stream;
use crate::mlir::definitions::{Link, is_own_name};
use crate::mlir::{Location, LocationId};

const CALL_SITE: u64 = 10;
const FILE_LINE_COLUMN: u64 = 11;
const FUSED: u64 = 12;
const FUSED_WITH_METADATA: u64 = 13;
const NAME: u64 = 14;
const FILE_RANGE: u64 = 22;

impl Decoder<'_, '_> {
    /// The location whose number comes next.
    #[inline]
    pub fn next_location(&mut self, stream: &mut Stream) -> Result<LocationId> {
        let index = stream.index(self.locations.len(), "location")?;
        self.definitions.follow(&mut self.locations, index, |index| link(self.tables, index))
    }
}

#[inline]
fn link<'t>(tables: &Tables<'t>, index: usize) -> Result<Link<'t>> {
    let entry = &tables.attributes[index];
    let (stream, mut own) = (&mut { entry.stream }, Location::default());
    if !entry.is_encoded || entry.dialect != "builtin" {
        return Ok((own, None));
    }
    let has_inner = match stream.number()? {
        CALL_SITE => true,
        FUSED | FUSED_WITH_METADATA => stream.count()? > 0,
        NAME => {
            own.name = tables.next_string(stream)?.ok().filter(|name| is_own_name(name)).map(Into::into);
            true
        }
        code @ (FILE_LINE_COLUMN | FILE_RANGE) => {
            own.file = tables.next_string(stream)?.ok().map(Into::into);
            let count = if code == FILE_RANGE { stream.count()? } else { 2 };
            for number in [&mut own.line, &mut own.column].into_iter().take(count) {
                *number = stream.number()?.try_into().unwrap_or(0);
            }
            false
        }
        _ => false,
    };
    Ok((own, has_inner.then(|| stream.index(tables.attributes.len(), "location")).transpose()?))
}
