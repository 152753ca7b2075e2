//! Borrowed arrays.

use crate::{ArrayShape, Element, ElementType, Error, ErrorKind, Mismatch, Result, ir};

/// A borrowed row-major array: an argument of a call.
///
/// ```
/// use hlolift::TensorView;
///
/// let matrix = TensorView::new(&[2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(matrix.shape().to_string(), "s32[2,3]");
/// assert_eq!(TensorView::vector(&[true, false]).sizes(), [2]);
/// assert_eq!(TensorView::scalar(&0.5).values::<f64>()?, [0.5]);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorView<'a> {
    element: ElementType,
    sizes: Sizes<'a>,
    /// As many aligned elements as the sizes say.
    bytes: &'a [u8],
    /// Whether a `pred` holds another byte than 0 or 1, which generated code must never see.
    pub(crate) has_odd_truths: bool,
    /// Whether this only stands for an argument that is in an output.
    pub(crate) is_in_output: bool,
}

#[derive(Clone, Debug)]
enum Sizes<'a> {
    Borrowed(&'a [usize]),
    Owned(ir::Axes),
}

impl<'a> TensorView<'a> {
    /// An array of the given sizes, which must multiply to the number of values.
    #[inline]
    pub fn new<T: Element>(sizes: &[usize], values: &'a [T]) -> Result<Self> {
        let bytes = bytemuck::cast_slice(values);
        check_length(T::TYPE, sizes, bytes)?;
        Ok(Self {
            element: T::TYPE,
            sizes: Sizes::Owned(ir::Axes::from_slice(sizes)),
            bytes,
            has_odd_truths: false,
            is_in_output: false,
        })
    }

    /// An array of rank 0.
    #[inline]
    pub fn scalar<T: Element>(value: &'a T) -> Self {
        Self::trusted(T::TYPE, &[], bytemuck::bytes_of(value))
    }

    /// An array of rank 1.
    #[inline]
    pub fn vector<T: Element>(values: &'a [T]) -> Self {
        let sizes = Sizes::Owned(ir::Axes::from_slice(&[values.len()]));
        Self {
            element: T::TYPE,
            sizes,
            bytes: bytemuck::cast_slice(values),
            has_odd_truths: false,
            is_in_output: false,
        }
    }

    /// An array whose type is known only at run time. The bytes are native-endian and aligned for that
    /// type. Any `pred` byte but 0 is true; a call copies an array that holds one above 1.
    ///
    /// ```
    /// use hlolift::{ElementType, TensorView};
    ///
    /// let view = TensorView::from_bytes(ElementType::S8, &[2], &[1, 255])?;
    /// assert_eq!((view.element(), view.bytes().len()), (ElementType::S8, 2));
    /// assert_eq!(view.to_literal().to_string(), "s8[2] {1, -1}");
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn from_bytes(element: ElementType, sizes: &'a [usize], bytes: &'a [u8]) -> Result<Self> {
        check_length(element, sizes, bytes)?;
        check_alignment(element, bytes)?;
        // Even an empty array needs an aligned address.
        let bytes = if bytes.is_empty() { bytemuck::cast_slice::<u64, _>(&[]) } else { bytes };
        let has_odd_truths = element == ElementType::Pred && bytes.iter().fold(0, |bits, byte| bits | byte) > 1;
        Ok(Self { has_odd_truths, ..Self::trusted(element, sizes, bytes) })
    }

    /// Stands for a [donated](crate::Options::donate) argument that is already in the output that takes its place.
    pub fn in_output() -> Self {
        Self { is_in_output: true, ..Self::vector::<bool>(&[]) }
    }

    #[inline]
    pub(crate) fn trusted(element: ElementType, sizes: &'a [usize], bytes: &'a [u8]) -> Self {
        Self { element, sizes: Sizes::Borrowed(sizes), bytes, has_odd_truths: false, is_in_output: false }
    }

    /// The type of the elements.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each axis.
    #[inline]
    pub fn sizes(&self) -> &[usize] {
        match &self.sizes {
            Sizes::Borrowed(sizes) => sizes,
            Sizes::Owned(sizes) => sizes,
        }
    }

    /// The type and the sizes together.
    pub fn shape(&self) -> ArrayShape {
        ArrayShape::fixed(self.element, self.sizes())
    }

    /// The elements as native-endian bytes.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The elements, which must have type `T`.
    pub fn values<T: Element>(&self) -> Result<&'a [T]> {
        check_element::<T>(self.element)?;
        let no_bools =
            |_| Error::new(ErrorKind::Tensor(Mismatch::Layout), "a byte that is neither 0 nor 1 is no `bool`");
        bytemuck::checked::try_cast_slice(self.bytes).map_err(no_bools)
    }

    /// A copy as a constant of the graph, which prints as an HLO literal.
    pub fn to_literal(&self) -> ir::Literal {
        ir::Literal::from_bytes(self.element, self.sizes(), self.bytes).expect("the bytes fit the sizes")
    }
}

impl<'a> From<&'a ir::Literal> for TensorView<'a> {
    fn from(literal: &'a ir::Literal) -> Self {
        Self::trusted(literal.element(), literal.sizes(), literal.bytes())
    }
}

/// The bytes that an array takes. It saturates.
#[inline]
pub(crate) fn byte_count(element: ElementType, sizes: &[usize]) -> usize {
    sizes.iter().copied().fold(element.bytes(), usize::saturating_mul)
}

#[inline]
pub(crate) fn check_length(element: ElementType, sizes: &[usize], bytes: &[u8]) -> Result<()> {
    if byte_count(element, sizes) != bytes.len() {
        let (shape, given) = (ArrayShape::fixed(element, sizes), bytes.len());
        return Err(Error::new(
            ErrorKind::Tensor(Mismatch::Length),
            format_args!("{given} bytes do not make a {shape}"),
        ));
    }
    Ok(())
}

pub(crate) fn check_alignment(element: ElementType, bytes: &[u8]) -> Result<()> {
    if !bytes.is_empty() && !bytes.as_ptr().addr().is_multiple_of(element.real().bytes()) {
        return Err(Error::new(
            ErrorKind::Tensor(Mismatch::Layout),
            format_args!("the memory of an array of {element} is not aligned for its type"),
        ));
    }
    Ok(())
}

pub(crate) fn check_element<T: Element>(element: ElementType) -> Result<()> {
    if element != T::TYPE {
        return Err(Error::new(
            ErrorKind::Tensor(Mismatch::Element),
            format_args!("an array of {element} is not one of {}", T::TYPE),
        ));
    }
    Ok(())
}
