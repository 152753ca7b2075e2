//! Which computation a name stands for.

use hlolift_ir::{ComputationId, Error, Result};
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::suggest::{excerpt, suggest};
use crate::syntax::Computation;

/// The computations of a file, each with its id once it is built.
///
/// As in XLA, a computation comes before its callers, so no file holds a cycle of calls.
#[derive(Default)]
pub struct Computations<'t> {
    ids: FxHashMap<&'t str, Option<ComputationId>>,
    /// Those without a name, by the address of their text.
    inline: FxHashMap<*const u8, ComputationId>,
}

impl<'t> Computations<'t> {
    /// Notes that the file has a computation of this name, and says whether it is the first.
    pub fn declare(&mut self, name: &'t str) -> bool {
        self.ids.insert(name, None).is_none()
    }

    pub fn define(&mut self, computation: &Computation<'t>, id: ComputationId) {
        if computation.is_inline {
            self.inline.insert(computation.name.as_ptr(), id);
        } else {
            self.ids.insert(computation.name, Some(id));
        }
    }

    /// Reads the name of a computation that is built, or one that is written in place.
    pub fn read(&self, cursor: &mut Cursor) -> Result<ComputationId> {
        if let Some(&id) = self.inline.get(&cursor.rest().as_ptr()) {
            let length = cursor.rest().len();
            cursor.take(length);
            return Ok(id);
        }
        let name = cursor.word().trim_start_matches('%');
        match self.ids.get(name) {
            Some(&Some(id)) => Ok(id),
            _ => Err(self.unusable(cursor, name)),
        }
    }

    #[cold]
    fn unusable<'c>(&self, cursor: &Cursor<'c>, name: &'c str) -> Error {
        let error = |problem| cursor.source.invalid(name, format!("the computation `{}` {problem}", excerpt(name)));
        if name.is_empty() {
            cursor.misread(name, "the name of a computation")
        } else if self.ids.contains_key(name) {
            error("is used before its definition ends")
                .with_help("a computation comes before its callers; recursion is not allowed, but `while` is")
        } else {
            suggest(error("is not defined"), name, self.ids.keys().copied())
        }
    }
}
