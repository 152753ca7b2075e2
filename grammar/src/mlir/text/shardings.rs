//! Meshes and shardings, of `sdy` and of StableHLO's replica groups.

use hlolift_ir::Result;

use super::scan::{self, SQUARE};
use crate::cursor::{BRACES, Cursor};
use crate::mlir::Attribute;

/// Takes `<["x"=2, "y"=4], device_ids=[...]>`.
pub fn mesh<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let inside = &mut cursor.source.cursor(&scan::angles(cursor)?[1..]);
    let axes: Vec<_> = inside.list(SQUARE, |cursor| {
        let name = Attribute::String(scan::string(cursor)?);
        cursor.expect("=")?;
        let size = Attribute::Integer(cursor.parse("the size of an axis")?);
        Attribute::record("axis", vec![("name".into(), name), ("size".into(), size)])
    })?;
    let mut ids = Vec::new();
    if inside.eat(",") && inside.eat("device_ids") && inside.eat("=") {
        ids = inside.list(SQUARE, |cursor| cursor.parse::<i64>("a device"))?;
    }
    let fields = vec![("axes".into(), Attribute::Array(axes.into())), ("device_ids".into(), Attribute::list(ids))];
    Attribute::record("mesh", fields)
}

/// A sharding, a list of them, or a set of axes. Anything else of `sdy` cannot matter to hlolift, and is opaque.
pub fn shardy<'t>(cursor: &mut Cursor<'t>) -> Attribute<'t> {
    let read = match cursor.rest().bytes().next() {
        Some(b'<') => sharding(cursor),
        Some(b'[') => list(cursor, SQUARE, sharding),
        _ => axes(cursor),
    };
    read.unwrap_or(Attribute::Opaque("sdy"))
}

/// Takes `<mesh = @name, axes = [#stablehlo.axis_ref<name = "x">]>`. Other spellings are opaque.
pub fn mesh_axes<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let read = |cursor: &mut Cursor<'t>| {
        let mesh = Attribute::String(expect(cursor, "< mesh =").and_then(scan::symbol)?);
        let axes = list(expect(cursor, ", axes =")?, SQUARE, |cursor| {
            let name = expect(cursor, "#stablehlo.axis_ref< name =").and_then(scan::string)?;
            cursor.expect(">").map(|()| Attribute::String(name))
        })?;
        Attribute::record("mesh_axes", vec![("mesh".into(), mesh), ("axes".into(), axes)])
    };
    Ok(read(&mut cursor.source.cursor(scan::angles(cursor)?)).unwrap_or(Attribute::Opaque("stablehlo")))
}

/// Takes `<@mesh, [{"x", ?}p0, {}], replicated={"y"}, unreduced={"z"}>`.
fn sharding<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let cursor = &mut cursor.source.cursor(&scan::angles(cursor)?[1..]);
    let mesh = if cursor.eat("mesh") { mesh(cursor)? } else { Attribute::String(scan::symbol(cursor)?) };
    // A priority may follow each dimension.
    let dimensions = list(expect(cursor, ",")?, SQUARE, |cursor| axes(cursor).inspect(|_| _ = cursor.word()))?;
    let mut fields = vec![("mesh".into(), mesh), ("dimensions".into(), dimensions)];
    while cursor.eat(",") {
        let key = cursor.word();
        // The name of a reduction may come before the unreduced axes.
        expect(cursor, "=")?.word();
        let axes = axes(cursor)?;
        fields.extend((key == "unreduced").then_some((key.into(), axes)));
    }
    Attribute::record("sharding", fields)
}

/// Takes `{"x", "y", ?}`.
fn axes<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let names: Vec<_> = cursor.list(BRACES, |cursor| (!cursor.eat("?")).then(|| scan::string(cursor)).transpose())?;
    Ok(Attribute::Array(names.into_iter().flatten().map(Attribute::String).collect()))
}

fn list<'t>(
    cursor: &mut Cursor<'t>,
    brackets: (&str, &str),
    item: impl FnMut(&mut Cursor<'t>) -> Result<Attribute<'t>>,
) -> Result<Attribute<'t>> {
    cursor.list(brackets, item).map(|items: Vec<_>| Attribute::Array(items.into()))
}

/// Takes some symbols, which blanks part.
fn expect<'c, 't>(cursor: &'c mut Cursor<'t>, symbols: &str) -> Result<&'c mut Cursor<'t>> {
    symbols.split(' ').try_for_each(|symbol| cursor.expect(symbol)).map(|()| cursor)
}
