//! The loop IR: structured SSA over scalars and short vectors, with explicit buffers.

/// Declares a typed position in one of the tables of a [`Program`], which prints as in the text form.
macro_rules! key {
    ($(#[$doc:meta])* $name:ident, $prefix:literal, $table:ident: $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            pub(crate) const fn new(position: usize) -> Self {
                Self(position as u32)
            }

            /// The position in its table, for side tables.
            pub fn position(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl std::ops::Index<$name> for crate::Program {
            type Output = $item;

            fn index(&self, key: $name) -> &$item {
                &self.$table[key.position()]
            }
        }

        impl std::ops::IndexMut<$name> for crate::Program {
            fn index_mut(&mut self, key: $name) -> &mut $item {
                &mut self.$table[key.position()]
            }
        }
    };
}

mod parse;
mod print;
mod program;
mod statement;
mod tables;
#[cfg(test)]
mod tests;
mod value;
mod verify;

pub use program::*;
pub use statement::*;
pub use value::*;
