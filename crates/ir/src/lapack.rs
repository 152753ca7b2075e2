//! The arrays that each LAPACK routine takes and gives. Inference, the printer and both back ends read this one table.

use crate::{ElementType, Lapack};

/// The size of an axis of one member of a batch. Axes of the same side have the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Of the matrix.
    Rows,
    /// Of a matrix that need not be square.
    Columns,
    /// How many reflectors there are.
    Reflectors,
    /// How many vectors are solved for or multiplied.
    Vectors,
    /// The lesser of the rows and the columns. Only results have it.
    Diagonal,
    /// One less than the rows, or 0. Only results have it.
    Subdiagonal,
}

impl Side {
    /// What has this size, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "the matrix's rows",
            Self::Columns => "the matrix's columns",
            Self::Reflectors => "the reflectors",
            Self::Vectors => "the vectors",
            Self::Diagonal | Self::Subdiagonal => "a diagonal",
        }
    }
}

/// An operand or a result. The axes of the batch come before its sides.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// The type of its elements.
    pub element: ElementType,
    /// None for a scalar, one for a vector and two for a matrix.
    pub sides: &'static [Side],
    /// A result that the routine is not asked to compute is all zeros.
    pub is_computed: bool,
}

/// What a routine takes and gives.
#[derive(Clone, Debug)]
pub struct Signature {
    /// In JAX's order, as the results are.
    pub operands: Vec<Member>,
    /// The last is `info`, if the routine has one.
    pub results: Vec<Member>,
    /// Pairs of sides of which the first must not be the longer.
    pub ordered: &'static [[Side; 2]],
}

impl Lapack {
    /// The signature, for matrices of an element type.
    pub fn signature(self, element: ElementType) -> Signature {
        use Side::*;
        let typed = |element| move |sides: &'static [Side]| Member { element, sides, is_computed: true };
        let complex = if element.real() == ElementType::F64 { ElementType::C128 } else { ElementType::C64 };
        let [number, real, complex, integer] = [element, element.real(), complex, ElementType::S32].map(typed);
        let (matrix, square, band) = (number(&[Rows, Columns]), number(&[Rows, Rows]), number(&[Rows]));
        let (info, reflectors) = (integer(&[]), number(&[Reflectors]));
        let beside = |left: bool| if left { number(&[Rows, Vectors]) } else { number(&[Vectors, Rows]) };
        let only_if = |is_computed, member| Member { is_computed, ..member };
        let eigenvalues = &[band; 2][..if element.is_complex() { 1 } else { 2 }];
        let (operands, results) = match self {
            Self::Getrf => (vec![matrix], vec![matrix, integer(&[Diagonal]), info]),
            Self::Potrf { .. } => (vec![square], vec![square, info]),
            Self::Trsm(solve) => (vec![square, beside(solve.left_side)], vec![beside(solve.left_side)]),
            Self::Gtsv => (vec![band, band, band, beside(true)], vec![band, band, band, beside(true), info]),
            Self::GtsvPerturbed => (vec![band, band, band, beside(true)], vec![beside(true)]),
            Self::Geqrf => (vec![matrix], vec![matrix, number(&[Diagonal])]),
            Self::Geqp3 => (vec![matrix, integer(&[Columns])], vec![matrix, integer(&[Columns]), number(&[Diagonal])]),
            Self::Orgqr => (vec![matrix, reflectors], vec![matrix]),
            Self::Ormqr { left, .. } => (vec![matrix, reflectors, beside(left)], vec![beside(left)]),
            Self::Gehrd => (vec![square], vec![square, number(&[Subdiagonal]), info]),
            Self::Sytrd { .. } => {
                (vec![square], vec![square, real(&[Rows]), real(&[Subdiagonal]), number(&[Subdiagonal]), info])
            }
            Self::Syevd { .. } => (vec![square], vec![square, real(&[Rows]), info]),
            Self::Gesdd { vectors, full } => {
                let u = if full { square } else { number(&[Rows, Diagonal]) };
                let adjoint = if full { number(&[Columns, Columns]) } else { number(&[Diagonal, Columns]) };
                (vec![matrix], vec![matrix, real(&[Diagonal]), only_if(vectors, u), only_if(vectors, adjoint), info])
            }
            Self::Geev { left, right } => {
                let vectors = complex(&[Rows, Rows]);
                (vec![square], [eigenvalues, &[only_if(left, vectors), only_if(right, vectors), info]].concat())
            }
            Self::Gees { vectors } => {
                (vec![square], [&[square, only_if(vectors, square)], eigenvalues, &[info, info]].concat())
            }
        };
        let ordered: &[_] = match self {
            Self::Orgqr => &[[Columns, Rows], [Reflectors, Columns]],
            Self::Ormqr { .. } => &[[Reflectors, Rows], [Reflectors, Columns]],
            _ => &[],
        };
        Signature { operands, results, ordered }
    }
}
