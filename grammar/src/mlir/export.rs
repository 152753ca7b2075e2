//! What `jax.export(...).serialize()` writes: a flatbuffer around the bytecode.

/// How JAX calls an exported module.
///
/// `main` takes, in this order: the index of the platform, if there are several; a token for each ordered effect;
/// and the [`kept`](Self::kept) inputs. It gives a token for each ordered effect, and then the outputs. It works out
/// symbolic sizes from its arguments and checks them, with `shape_assertion` custom calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export<'t> {
    /// The name of the Python function.
    pub name: &'t str,
    /// Each array that the function takes, with its pytrees flattened.
    pub inputs: Vec<AbstractValue<'t>>,
    /// Each array that it gives.
    pub outputs: Vec<AbstractValue<'t>>,
    /// The positions in `inputs` of those that `main` takes, ascending. JAX drops the ones that are not used.
    pub kept: Vec<usize>,
    /// `cpu`, `cuda`, `tpu` and so on, in the order of the platform index. There is at least one.
    pub platforms: Vec<&'t str>,
    /// The Python type of each effect that takes a token.
    pub ordered_effects: Vec<&'t str>,
    /// Whether the user turned off the check that the platform is one of `platforms`.
    pub runs_on_any_platform: bool,
    /// The number of devices that it was exported for.
    pub devices: usize,
    /// JAX's version of the calling convention: 9 or 10, which agree on all of the above.
    pub calling_convention: u16,
}

/// The type of an input or output, as JAX sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbstractValue<'t> {
    /// JAX's name for the element type in its schema: `f32`, `ui8`, `bool`, `f0` (float0), `key_fry`. A key has one
    /// more axis in `main`, of `ui32`.
    pub element: &'static str,
    /// Each size as JAX prints it: `3`, `b`, `2*b + 1`, `floordiv(h - 1, 2)`.
    pub sizes: Vec<&'t str>,
}
