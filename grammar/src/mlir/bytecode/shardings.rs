//! Meshes and shardings, of `sdy` and of StableHLO's replica groups.

use hlolift_ir::Result;

use super::Decoder;
use super::stream::Stream;
use crate::mlir::Attribute;

/// A part of an axis of a mesh, which JAX does not write.
const SUB_AXIS: Attribute = Attribute::Opaque("sdy");

impl<'t> Decoder<'_, 't> {
    pub(super) fn shardy_attribute(&mut self, code: u64, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        match code {
            // Manual axes, the axes of one dimension, and a sharding for each value.
            0 | 5 | 7 | 16 => self.array(stream),
            1 => {
                let name = self.next_name(stream)?;
                mesh_axis(name, stream)
            }
            2 => {
                let (axes, ids) = (self.array(stream)?, Attribute::list(stream.list(Stream::signed)?));
                Attribute::record("mesh", vec![("axes".into(), axes), ("device_ids".into(), ids)])
            }
            4 => {
                let name = self.next_name(stream)?;
                Ok(if stream.flagged()?.1 { SUB_AXIS } else { name })
            }
            6 | 15 | 17 => {
                let mut fields =
                    vec![("mesh".into(), self.next_attribute(stream)?), ("dimensions".into(), self.array(stream)?)];
                if code != 6 {
                    let _replicated = self.array(stream)?;
                    fields.push(("unreduced".into(), self.array(stream)?));
                }
                Attribute::record("sharding", fields)
            }
            _ => Ok(Attribute::Opaque("sdy")),
        }
    }

    /// One of VHLO's, from 22 to 25.
    pub(super) fn replica_attribute(&mut self, code: u64, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let first = self.next_attribute(stream)?;
        match code {
            22 => Ok(if stream.flagged()?.1 { SUB_AXIS } else { first }),
            23 => Attribute::record(
                "mesh_axes",
                vec![("mesh".into(), first), ("axes".into(), self.next_attribute(stream)?)],
            ),
            24 => mesh_axis(first, stream),
            _ if stream.flagged()?.1 => Ok(Attribute::Opaque("stablehlo")),
            _ => Attribute::record("mesh", vec![("axes".into(), first)]),
        }
    }

    fn next_name(&self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let index = stream.number()?;
        Ok(Attribute::String(self.tables.name(stream, index)?.as_bytes().into()))
    }
}

fn mesh_axis<'t>(name: Attribute<'t>, stream: &mut Stream) -> Result<Attribute<'t>> {
    Attribute::record("axis", vec![("name".into(), name), ("size".into(), Attribute::Integer(stream.signed()?))])
}
