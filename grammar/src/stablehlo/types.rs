//! Types to shapes, and dense attributes to literals.

use std::rc::Rc;

use hlolift_ir::{ArrayShape, Dim, ElementType, Error, Literal, Result, Shape};
use rustc_hash::FxHashMap;

use crate::mlir::{Dense, Float, Scalar, Signedness, Tensor, Type};

/// What has been translated so far. A program repeats a few types many times.
#[derive(Default)]
pub struct Types<'f> {
    elements: FxHashMap<Scalar, ElementType>,
    /// By the address of their bytes: several ops can share a large constant, which is then copied once.
    literals: FxHashMap<(*const u8, &'f Tensor), Literal>,
    tuples: FxHashMap<*const Type, Shape>,
}

impl<'f> Types<'f> {
    pub fn shape(&mut self, ty: &'f Type) -> Result<Shape> {
        match ty {
            Type::Tensor(tensor) => self.array(tensor).map(Shape::Array),
            Type::Token => Ok(Shape::Token),
            Type::Tuple(elements) => self.tuple(elements),
            other => Err(Error::unsupported(format!("a value is a tensor, a tuple or a token, not `{other}`"))),
        }
    }

    /// Tuples share their elements, so a few bytes can spell one that is far over the limit once it is flattened.
    fn tuple(&mut self, elements: &'f Rc<[Type]>) -> Result<Shape> {
        if let Some(shape) = self.tuples.get(&elements.as_ptr()) {
            return Ok(shape.clone());
        }
        let shape = Shape::Tuple(elements.iter().map(|element| self.shape(element)).collect::<Result<_>>()?);
        let shape = hlolift_ir::infer(&hlolift_ir::Module::new(""), &hlolift_ir::Op::Parameter(0), &[], Some(&shape))?;
        self.tuples.insert(elements.as_ptr(), shape.clone());
        Ok(shape)
    }

    pub fn array(&mut self, tensor: &Tensor) -> Result<ArrayShape> {
        let dims = tensor.sizes.iter().enumerate().map(|(axis, size)| match (size, tensor.bounds.get(axis)) {
            (&Some(size), _) => Dim::Fixed(size),
            (None, Some(&Some(bound))) => Dim::Bounded(bound),
            (None, _) => Dim::Any,
        });
        Ok(ArrayShape::new(self.element(tensor.element)?, dims))
    }

    fn element(&mut self, scalar: Scalar) -> Result<ElementType> {
        if let Some(&element) = self.elements.get(&scalar) {
            return Ok(element);
        }
        let name = match scalar {
            Scalar::BOOLEAN => "pred".to_owned(),
            Scalar::Integer(Signedness::Unsigned, bits) => format!("u{bits}"),
            Scalar::Integer(_, bits) => format!("s{bits}"),
            Scalar::Index => "s64".to_owned(),
            Scalar::Complex(Float::F32) => "c64".to_owned(),
            Scalar::Complex(Float::F64) => "c128".to_owned(),
            Scalar::Float(_) | Scalar::Complex(_) => scalar.to_string().to_lowercase(),
        };
        let refuse = |_| Error::unsupported(format!("hlolift does not support the type `{scalar}`"));
        let element = name.parse().map_err(refuse)?;
        self.elements.insert(scalar, element);
        Ok(element)
    }

    /// The values of a constant, or the one value of a splat.
    pub fn literal(&mut self, dense: &'f Dense) -> Result<Literal> {
        let key = (dense.bytes().as_ptr(), dense.tensor());
        if let Some(literal) = self.literals.get(&key) {
            return Ok(literal.clone());
        }
        const { assert!(cfg!(target_endian = "little"), "MLIR's constants are little-endian") };
        let shape = self.array(dense.tensor())?;
        let sizes = shape.sizes().filter(|_| !dense.is_splat()).unwrap_or_default();
        let literal = Literal::from_bytes(shape.element, &sizes, dense.bytes())?;
        self.literals.insert(key, literal.clone());
        Ok(literal)
    }
}
