//! How HLO text spells a `custom-call`. What it means is in `targets/`.

use hlolift_ir::{Builder, InstructionId, Result, Shape};

use super::ANNOTATIONS;
use crate::attributes::{Attributes, flag, string};
use crate::cursor::{BRACES, Cursor, Source};
use crate::scope::Computations;
use crate::shape::{Layout, layouts};
use crate::suggest::excerpt;
use crate::syntax::Attribute;
use crate::targets::{self, Call};

/// Adds a custom call. `result` is its written shape, with its spelling.
pub fn custom_call<'t>(
    builder: &mut Builder,
    source: Source<'t>,
    computations: &Computations<'t>,
    mut attributes: Attributes<'_, 't>,
    operands: &[InstructionId],
    result: Option<(&Shape, &'t str)>,
) -> Result<InstructionId> {
    let layouts_in = |text: Option<&'t str>| -> Result<Vec<Layout>> {
        let arrays = text.map(|text| layouts(source, text)).transpose()?;
        Ok(arrays.into_iter().flatten().map(|(_, layout)| layout).collect())
    };
    let callees = |cursor: &mut Cursor| cursor.list(BRACES, |cursor| computations.read(cursor));
    attributes.skip(&["api_version", "output_to_operand_aliasing", "schedule"]);
    let name = attributes.required("custom_call_target", string)?;
    let mut call = Call {
        builder,
        name,
        operands,
        result: result.map(|(shape, _)| shape),
        config: source.cursor(attributes.text("backend_config").unwrap_or(&name[..0])),
        operand_layouts: layouts_in(attributes.text("operand_layout_constraints"))?,
        result_layouts: layouts_in(result.map(|(_, text)| text))?,
        computations: attributes.or_default("called_computations", callees)?,
        has_side_effect: attributes.or_default("custom_call_has_side_effect", flag)?,
        attributes,
    };
    let id = targets::resolve(&mut call)?;
    call.attributes.finish(ANNOTATIONS).map(|()| id).map_err(|mut error| {
        if !targets::is_provided(name) {
            error.message = format!("the target `{}` is not supported: {}", excerpt(name), error.message);
        }
        error
    })
}

/// The target of a `custom-call` with these attributes, if hlolift does not provide it.
pub fn host_target<'t>(attributes: &[Attribute<'t>]) -> Option<&'t str> {
    let name = attributes.iter().find(|attribute| attribute.key == "custom_call_target")?.value.trim_matches('"');
    (!targets::is_provided(name)).then_some(name)
}
