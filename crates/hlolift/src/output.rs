//! Where the results of a call go.

use crate::view::{check_alignment, check_element, check_length};
use crate::{Element, ElementType, Result, Tensor, ir};

/// The caller's memory for one result of a call.
///
/// ```
/// use hlolift::{Output, Tensor, TensorView};
///
/// let executable = hlolift::compile(
///     "ENTRY main {
///        x = s32[?] parameter(0)
///        twice = tile(x), reps={2}
///        ROOT both = tuple(twice, twice)
///      }",
/// )?;
/// let (mut buffer, mut tensor) = ([0; 6], Tensor::default());
/// let mut outputs = [Output::slice(&mut buffer), Output::tensor(&mut tensor)];
/// executable.run_into(&[TensorView::vector(&[1, 2])], &mut outputs)?;
/// assert_eq!(outputs[0].sizes(), [4]);
/// drop(outputs);
/// assert_eq!(buffer[..4], [1, 2, 1, 2]);
/// assert_eq!(tensor.values::<i32>()?, [1, 2, 1, 2]);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Debug)]
pub struct Output<'a> {
    pub(crate) memory: Memory<'a>,
    /// The sizes of the last result.
    pub(crate) sizes: ir::Axes,
    /// The sizes that the result must have, if the caller gave any.
    pub(crate) expected: Option<ir::Axes>,
}

#[derive(Debug)]
pub(crate) enum Memory<'a> {
    /// Valid, aligned elements.
    Slice(ElementType, &'a mut [u8]),
    Tensor(&'a mut Tensor),
}

impl<'a> Output<'a> {
    /// Memory for a result of any rank. It is exactly as long as a static result, and at least as long as
    /// a dynamic one, whose sizes [`Output::sizes`] gives after the call.
    #[inline]
    pub fn slice<T: Element>(values: &'a mut [T]) -> Self {
        Self::of(Memory::Slice(T::TYPE, crate::native::bytes_mut(values)))
    }

    /// Memory for a result of one element.
    #[inline]
    pub fn scalar<T: Element>(value: &'a mut T) -> Self {
        Self::slice(std::slice::from_mut(value))
    }

    /// Memory for a result of exactly these sizes, which must multiply to the number of values.
    ///
    /// ```
    /// use hlolift::Output;
    ///
    /// let executable = hlolift::compile("ENTRY main { x = s32[2,3] iota(), iota_dimension=1 }")?;
    /// let mut values = [0; 6];
    /// assert!(executable.run_into(&[], &mut [Output::shaped(&[3, 2], &mut values)?]).is_err());
    /// executable.run_into(&[], &mut [Output::shaped(&[2, 3], &mut values)?])?;
    /// assert_eq!(values, [0, 1, 2, 0, 1, 2]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn shaped<T: Element>(sizes: &[usize], values: &'a mut [T]) -> Result<Self> {
        check_length(T::TYPE, sizes, bytemuck::cast_slice(values))?;
        Ok(Self { expected: Some(sizes.into()), ..Self::slice(values) })
    }

    /// Like [`Output::slice`], for a type that is known only at run time. The bytes are aligned for it.
    ///
    /// ```
    /// use hlolift::{ElementType, Output};
    ///
    /// let mut bytes = [0; 2];
    /// let mut output = Output::from_bytes(ElementType::S8, &mut bytes)?;
    /// assert_eq!(output.element(), ElementType::S8);
    /// output.values_mut::<i8>()?[1] = -1;
    /// drop(output);
    /// assert_eq!(bytes, [0, 255]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn from_bytes(element: ElementType, bytes: &'a mut [u8]) -> Result<Self> {
        element.normalize(bytes);
        check_alignment(element, bytes)?;
        check_length(element, &[bytes.len() / element.bytes()], bytes)?;
        let bytes = if bytes.is_empty() { bytemuck::cast_slice_mut::<u64, _>(&mut []) } else { bytes };
        Ok(Self::of(Memory::Slice(element, bytes)))
    }

    /// A tensor that takes the result's type and sizes, and keeps its memory if that is large enough.
    /// If the program fails, the tensor is left empty.
    #[inline]
    pub fn tensor(tensor: &'a mut Tensor) -> Self {
        Self::of(Memory::Tensor(tensor))
    }

    #[inline]
    pub(crate) fn of(memory: Memory<'a>) -> Self {
        Self { memory, sizes: ir::Axes::new(), expected: None }
    }

    /// The sizes of the result, after a call has succeeded or inside a custom call.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        match &self.memory {
            Memory::Slice(element, _) => *element,
            Memory::Tensor(tensor) => tensor.element(),
        }
    }

    /// All of its memory, whose elements must have type `T`.
    pub fn values_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        check_element::<T>(self.element())?;
        match &mut self.memory {
            Memory::Slice(_, bytes) => Ok(bytemuck::checked::cast_slice_mut(bytes)),
            Memory::Tensor(tensor) => tensor.values_mut(),
        }
    }

    /// All of its memory, to fill with valid elements.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Slice(_, bytes) => bytes,
            Memory::Tensor(tensor) => tensor.bytes_mut(),
        }
    }

    /// Room for `bytes`, unless a slice is too short or a tensor would take more than is left of `allowance`.
    #[inline]
    pub(crate) fn room(&mut self, bytes: usize, allowance: &mut usize) -> Option<&mut [u8]> {
        match &mut self.memory {
            Memory::Slice(_, slice) => slice.get_mut(..bytes),
            Memory::Tensor(tensor) => {
                *allowance = allowance.checked_sub(bytes)?;
                tensor.room(bytes)
            }
        }
    }

    #[inline]
    pub(crate) fn set_sizes(&mut self, sizes: &[usize]) {
        if !self.sizes.iter().eq(sizes) {
            self.sizes = ir::Axes::from_slice(sizes);
        }
    }

    /// Ends a call, after which its room holds `self.sizes` of `element`, or else nothing of use.
    #[inline]
    pub(crate) fn settle(&mut self, element: Option<ElementType>) {
        if let Memory::Tensor(tensor) = &mut self.memory {
            let (element, sizes) = element.map_or((ElementType::F32, &[0][..]), |element| (element, &self.sizes));
            tensor.settle(element, sizes);
        }
    }
}
