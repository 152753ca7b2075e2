//! Meshes of devices, and what the attributes that name their axes mean.

use hlolift_ir::{Axes, Error, Result, Sharding};
use itertools::Itertools;

use super::{Importer, symbol};
use crate::mlir::{Attribute, Dictionary};

/// The most devices in a mesh.
pub const MOST_DEVICES: usize = 1 << 12;

/// Devices in a grid with named axes. A device's place counts them in row-major order.
pub struct Mesh<'f> {
    names: Vec<&'f str>,
    pub sizes: Axes,
    /// The id of the device at each place, unless that is the place itself.
    pub ids: Option<Vec<usize>>,
}

/// How an array lies on a mesh.
pub struct Spec<'f> {
    pub mesh: Mesh<'f>,
    /// For each dimension, the axes of the mesh that it is cut along, from the slowest.
    pub dimensions: Vec<Axes>,
}

impl<'f> Importer<'f> {
    /// A mesh, or the name of one.
    pub fn mesh(&self, attribute: &'f Attribute<'f>) -> Result<Mesh<'f>> {
        let is_named = |it: &&crate::mlir::Operation| &*it.name == "sdy.mesh" && symbol(it) == attribute.string();
        let named = self.source.operations().iter().find(is_named).and_then(|mesh| mesh.attributes.get("mesh"));
        let fields = record(named.unwrap_or(attribute), "mesh")?;
        let axis = |axis| {
            let fields = record(axis, "axis").ok()?;
            Some((fields.get("name")?.string()?, usize::try_from(fields.get("size")?.integer()?).ok()?))
        };
        let (names, sizes): (Vec<_>, Axes) =
            list(fields, "axes").iter().map(axis).collect::<Option<_>>().ok_or_else(unread)?;
        let count = sizes.iter().copied().fold(1, usize::saturating_mul);
        if !(1..=MOST_DEVICES).contains(&count) {
            return Err(Error::limit(format!("a mesh has 1 to {MOST_DEVICES} devices, not {count}")));
        }
        let ids = fields
            .get("device_ids")
            .and_then(Attribute::integers)
            .map(|ids| ids.iter().map(|&id| id as usize).collect_vec());
        Ok(Mesh { names, sizes, ids: ids.filter(|ids| ids.len() == count && !ids.iter().copied().eq(0..count)) })
    }

    /// An `sdy` sharding.
    pub fn spec(&self, attribute: &'f Attribute<'f>) -> Result<Spec<'f>> {
        let fields = record(attribute, "sharding")?;
        if !list(fields, "unreduced").is_empty() {
            return Err(Error::unsupported("hlolift does not support a sharding with unreduced axes"));
        }
        let mesh = self.mesh(fields.get("mesh").ok_or_else(unread)?)?;
        let dimensions: Vec<Axes> = list(fields, "dimensions").iter().map(|axes| mesh.axes(axes)).try_collect()?;
        match dimensions.iter().flatten().all_unique() {
            true => Ok(Spec { mesh, dimensions }),
            false => Err(Error::invalid("a sharding names an axis of its mesh twice")),
        }
    }

    /// The ids of the devices of each group that a collective names, as a matrix or by the axes of a mesh.
    pub fn groups(&self, attribute: &'f Attribute<'f>) -> Result<Vec<Vec<usize>>> {
        let Attribute::Dense(matrix) = attribute else {
            let fields = record(attribute, "mesh_axes")?;
            let mesh = self.mesh(fields.get("mesh").ok_or_else(unread)?)?;
            let axes = fields.get("axes").map_or(Ok(Axes::new()), |axes| mesh.axes(axes))?;
            let members = mesh.places(&axes);
            let group = |first| members.iter().map(|member| mesh.id(first + member)).collect();
            return Ok(mesh.places(&mesh.others(&axes)).into_iter().map(group).collect());
        };
        let (ids, width) = (attribute.integers().ok_or_else(unread)?, matrix.tensor().sizes.last().copied().flatten());
        // Groups of different lengths are filled up with -1.
        let group = |row: &[i64]| row.iter().filter_map(|&id| usize::try_from(id).ok()).collect();
        Ok(ids.chunks(width.unwrap_or(1).max(1)).map(group).collect())
    }
}

impl Mesh<'_> {
    /// The positions of a list of named axes.
    pub fn axes(&self, names: &Attribute) -> Result<Axes> {
        let Attribute::Array(names) = names else { return Err(unread()) };
        let position = |name: &Attribute| self.names.iter().position(|&known| Some(known) == name.string());
        let axes: Option<Axes> = names.iter().map(position).collect();
        let axes = axes.filter(|axes| axes.iter().all_unique());
        axes.ok_or_else(|| Error::unsupported("an axis must be a whole axis of its mesh, and be named once"))
    }

    /// The axes that are not among these.
    pub fn others(&self, axes: &[usize]) -> Axes {
        (0..self.sizes.len()).filter(|axis| !axes.contains(axis)).collect()
    }

    /// How many devices lie along some axes.
    pub fn count(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.sizes[axis]).product()
    }

    /// How far apart the places of neighbours along an axis are.
    pub fn stride(&self, axis: usize) -> usize {
        self.sizes[axis + 1..].iter().product()
    }

    /// The places that differ from the first only along some axes, with the last of those as the fastest.
    pub fn places(&self, axes: &[usize]) -> Vec<usize> {
        axes.iter().fold(vec![0], |outer, &axis| {
            outer
                .iter()
                .cartesian_product(0..self.sizes[axis])
                .map(|(start, step)| start + step * self.stride(axis))
                .collect()
        })
    }

    fn id(&self, place: usize) -> usize {
        self.ids.as_ref().map_or(place, |ids| ids[place])
    }
}

impl Spec<'_> {
    /// Its tiles. A mesh without axes stands for any devices, each of which has it all.
    pub fn sharding(&self) -> Result<Option<Sharding>> {
        let Self { mesh, dimensions } = self;
        if mesh.sizes.is_empty() {
            return Ok(None);
        }
        let mut order: Axes = dimensions.iter().flatten().copied().collect();
        order.extend(mesh.others(&order));
        let devices = mesh.places(&order).into_iter().map(|place| mesh.id(place)).collect();
        Sharding::new(dimensions.iter().map(|axes| mesh.count(axes)).collect(), devices).map(Some)
    }
}

fn record<'f>(attribute: &'f Attribute<'f>, name: &str) -> Result<&'f Dictionary<'f>> {
    match attribute {
        Attribute::Record(written, fields) if *written == name => Ok(fields),
        _ => Err(unread()),
    }
}

/// A field that is a list, which is absent if it is empty.
pub fn list<'f>(fields: &'f Dictionary<'f>, key: &str) -> &'f [Attribute<'f>] {
    if let Some(Attribute::Array(items)) = fields.get(key) { items } else { &[] }
}

fn unread() -> Error {
    Error::unsupported("hlolift reads a mesh, a sharding or replica groups only in the forms that JAX writes")
}
