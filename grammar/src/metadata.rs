//! The `metadata` of HLO text, and the tables at the head of the file that it refers to.
//!
//! None of it can change a result, so what cannot be understood is passed over.

use std::sync::Arc;

use hlolift_ir::unescaped;
use rustc_hash::FxHashMap;

use crate::cursor::{Source, string_length};
use crate::origins::{Collector, Origins};
use crate::syntax::File;

pub fn origins<'t>(source: Source<'t>, file: &File<'t>) -> Origins {
    let rows =
        file.tables.iter().flat_map(|(table, rows)| rows.iter().map(move |&(number, row)| ((*table, number), row)));
    let rows: FxHashMap<_, _> = rows.collect();
    let in_frame = |frame: &'t str| {
        let location = rows.get(&("FileLocations", field(rows.get(&("StackFrames", frame))?, "file_location_id")?))?;
        Some((unquoted(rows.get(&("FileNames", field(location, "file_name_id")?))?), field(location, "line")?))
    };
    let mut collector = Collector::default();
    for instruction in file.computations.iter().flat_map(|computation| &computation.instructions) {
        if let Some(record) = instruction.attributes.iter().find(|it| it.key == "metadata").map(|it| it.value) {
            let place = field(record, "stack_frame_id")
                .map_or_else(|| field(record, "source_file").zip(field(record, "source_line")), in_frame);
            let place = place.and_then(|(file, line)| Some((file, line.parse().ok()?)));
            collector.add(source.span(instruction.name).start, field(record, "op_name"), place, text);
        }
    }
    collector.origins
}

/// A value of `{key=value key="value"}`, without its quotes.
fn field<'t>(record: &'t str, wanted: &str) -> Option<&'t str> {
    let mut rest = record.strip_prefix('{')?;
    loop {
        let (key, after) = rest.split_once('=')?;
        let length = if after.starts_with('"') { string_length(after)? } else { after.find([' ', ',', '}'])? };
        if key.trim_matches([' ', ',']) == wanted {
            return Some(unquoted(&after[..length]));
        }
        rest = &after[length..];
    }
}

fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value)
}

fn text(written: &str) -> Arc<str> {
    unescaped(written).into()
}
