//! NumPy arrays of any type, as arguments and as results.

use std::ffi::c_int;
use std::ptr;

use hlolift::ir::Axes;
use hlolift::{ElementType, Output, Tensor, TensorView};
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::exception;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// An element type, and NumPy's name for it.
pub struct Type {
    element: ElementType,
    dtype: Py<PyArrayDescr>,
}

/// Keeps a tensor alive for the array that shows its memory.
#[pyclass(frozen, module = "hlolift")]
struct Memory {
    _tensor: Tensor,
}

/// What an array held when it was checked. Other threads may give it a new type or shape, or write to it.
pub enum Argument<'a> {
    Lent(ElementType, Axes, &'a [u8]),
    /// Generated code may index by a `pred`, so it reads a copy whose bytes stay 0 or 1.
    Copied(Tensor),
}

impl Argument<'_> {
    pub fn view(&self) -> PyResult<TensorView<'_>> {
        match self {
            Self::Lent(element, sizes, bytes) => TensorView::from_bytes(*element, sizes, bytes).map_err(exception),
            Self::Copied(tensor) => Ok(tensor.view()),
        }
    }
}

impl Type {
    pub fn new(py: Python, element: ElementType) -> PyResult<Self> {
        let kind = match element {
            ElementType::Pred => 'b',
            _ if element.is_signed() => 'i',
            _ if element.is_unsigned() => 'u',
            _ if element.is_complex() => 'c',
            _ => 'f',
        };
        let extension = |name: String| PyArrayDescr::new(py, py.import("ml_dtypes")?.getattr(name)?);
        let dtype = match element {
            ElementType::Bf16 => extension("bfloat16".into()),
            _ if element.is_minifloat() => extension(format!("float{}_{}", element.bits(), &element.to_string()[2..])),
            _ if element.bits() < 8 => {
                extension(format!("{}int{}", if kind == 'u' { "u" } else { "" }, element.bits()))
            }
            _ => PyArrayDescr::new(py, format!("{kind}{}", element.bytes())),
        };
        Ok(Self { element, dtype: dtype?.unbind() })
    }

    pub fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        self.dtype.bind(py).clone()
    }

    /// The value itself, if it is an array of this type that generated code can read where it is.
    pub fn borrow<'py>(&self, value: &Bound<'py, PyAny>) -> Option<Array<'py>> {
        value.cast::<PyUntypedArray>().ok().filter(|array| self.fits(array)).cloned()
    }

    fn fits(&self, array: &Array) -> bool {
        array.is_c_contiguous() && array.is_aligned() && array.dtype().is_equiv_to(self.dtype.bind(array.py()))
    }

    /// Refuses an array of another type, and Python numbers of a wider kind, such as a `float` for an integer.
    pub fn check(&self, value: &Bound<PyAny>, describe: impl FnOnce() -> String) -> PyResult<()> {
        let py = value.py();
        let (given, has_type) = match value.getattr_opt(pyo3::intern!(py, "dtype"))? {
            Some(dtype) => (PyArrayDescr::new(py, dtype)?, true),
            None => {
                (py.import("numpy")?.call_method1("asarray", (value,))?.cast_into::<PyUntypedArray>()?.dtype(), false)
            }
        };
        let expected = self.dtype.bind(py);
        let kinds: &[u8] = match self.element {
            ElementType::Pred => b"b",
            element if element.is_integer() => b"biu",
            element if element.is_float() => b"biuf",
            _ => b"biufc",
        };
        // The byte order may differ, and so may the C type, as between `long` and `long long`.
        let is_same = || {
            let is_builtin_twin = given.kind() != b'V' && given.kind() == expected.kind();
            given.is_equiv_to(expected) || is_builtin_twin && given.itemsize() == expected.itemsize()
        };
        let fits = if has_type { is_same() } else { kinds.contains(&given.kind()) };
        if fits {
            return Ok(());
        }
        Err(PyTypeError::new_err(format!("{} must be {expected}, but it is {given}", describe())))
    }

    /// A row-major array of this type with the given values. They are copied only if they have to be.
    pub fn convert<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
        let py = value.py();
        let flags = npyffi::NPY_ARRAY_CARRAY_RO | npyffi::NPY_ARRAY_FORCECAST;
        // SAFETY: NumPy takes over the reference to the type, and returns a new array or an error.
        unsafe {
            let dtype = self.dtype(py).into_dtype_ptr();
            let array = PY_ARRAY_API.PyArray_FromAny(py, value.as_ptr(), dtype, 0, 0, flags, ptr::null_mut());
            Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
        }
    }

    /// Lends an array from [`Type::borrow`] or [`Type::convert`] as an argument. Python code may have run since, so it
    /// is checked again, in one step with reading its sizes and its address.
    pub fn lend<'a>(&self, array: &'a Array, describe: impl FnOnce() -> String) -> PyResult<Argument<'a>> {
        if !self.fits(array) {
            return Err(PyTypeError::new_err(format!("{} changed its type or its layout during the call", describe())));
        }
        // SAFETY: the array is contiguous, and NumPy does not move the memory of one that is referred to.
        let (sizes, bytes) = (array.shape(), unsafe { &*self.memory(array) });
        match self.element {
            ElementType::Pred => {
                Tensor::from_bytes(self.element, sizes, bytes).map(Argument::Copied).map_err(exception)
            }
            element => Ok(Argument::Lent(element, sizes.into(), bytes)),
        }
    }

    /// A new array for a result to fill.
    pub fn empty<'py>(&self, py: Python<'py>, sizes: &[usize]) -> PyResult<Array<'py>> {
        // SAFETY: without memory, NumPy allocates its own.
        unsafe { self.array(py, sizes, ptr::null_mut(), 0) }
    }

    /// A new array with the elements of a view of this type.
    pub fn copy_of<'py>(&self, py: Python<'py>, view: &TensorView) -> PyResult<Array<'py>> {
        let array = self.empty(py, view.sizes())?;
        // SAFETY: the array is new.
        unsafe { &mut *self.memory(&array) }.copy_from_slice(view.bytes());
        Ok(array)
    }

    /// Lends an array from [`Type::empty`] as an output.
    ///
    /// # Safety
    /// Nothing else refers to the array.
    pub unsafe fn output<'a>(&self, array: &'a mut Array) -> PyResult<Output<'a>> {
        // SAFETY: the caller vouches that this is the only way to its memory.
        Output::from_bytes(self.element, unsafe { &mut *self.memory(array) }).map_err(exception)
    }

    /// Turns a tensor of this type into an array, without a copy.
    pub fn adopt<'py>(&self, py: Python<'py>, mut tensor: Tensor) -> PyResult<Array<'py>> {
        let data = tensor.as_mut_ptr();
        // SAFETY: the elements stay where they are when the tensor moves, and the array takes over its owner.
        unsafe {
            let array = self.array(py, tensor.sizes(), data, npyffi::NPY_ARRAY_WRITEABLE)?;
            let owner = Bound::new(py, Memory { _tensor: tensor })?;
            PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), owner.into_ptr());
            Ok(array)
        }
    }

    /// # Safety
    /// `data` is null, or holds the elements for as long as the array lives.
    unsafe fn array<'py>(&self, py: Python<'py>, sizes: &[usize], data: *mut u8, flags: c_int) -> PyResult<Array<'py>> {
        // SAFETY: NumPy only reads the sizes, and takes over the reference to the type.
        unsafe {
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                self.dtype(py).into_dtype_ptr(),
                sizes.len() as c_int,
                sizes.as_ptr().cast_mut().cast(),
                ptr::null_mut(),
                data.cast(),
                flags,
                ptr::null_mut(),
            );
            Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
        }
    }

    /// The bytes of a contiguous array of this type. Even an empty one has an address.
    fn memory(&self, array: &Array) -> *mut [u8] {
        // SAFETY: the object is an array.
        let data = unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data };
        ptr::slice_from_raw_parts_mut(data.cast(), array.len() * self.element.bytes())
    }
}
