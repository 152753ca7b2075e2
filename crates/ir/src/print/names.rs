//! Unique names that both this parser and XLA's read as names.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;
use slotmap::{Key, SecondaryMap};

/// A name that is no keyword, and has none but the characters that HLO allows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name<'a>(Cow<'a, str>);

impl<'a> Name<'a> {
    pub fn new(name: &'a str) -> Self {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let name: Cow<str> = match name.chars().all(is_allowed) {
            true => name.into(),
            false => name.chars().map(|c| if is_allowed(c) { c } else { '_' }).collect(),
        };
        // XLA keeps the names that start with two underscores for itself.
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !name.starts_with("__");
        Self(match name {
            _ if !starts_well => format!("a{name}").into(),
            _ if is_reserved(&name) => format!("{name}_").into(),
            _ => name,
        })
    }
}

/// Whether XLA takes the name for a type or a keyword.
fn is_reserved(name: &str) -> bool {
    const TYPES: &str =
        "pred token opaque buffer bf16 f16 f32 f64 c64 c128 s1 s2 s4 s8 s16 s32 s64 u1 u2 u4 u8 u16 u32 u64";
    const KEYWORDS: &str = "HloModule ENTRY ROOT FileNames FunctionNames FileLocations StackFrames true false inf nan \
        maximal replicated manual unknown unreduced shard_as shard_like last_tile_dim_replicate";
    let is_small_float = matches!(name.as_bytes(), [b'f', b'4' | b'6' | b'8', b'e', ..]);
    !name.contains('.') && (is_small_float || TYPES.split(' ').chain(KEYWORDS.split(' ')).any(|word| word == name))
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A different name for each id. The first to have a name keeps it; the others get `name.1`, `name.2`, ...
pub struct Names<'a, K: Key>(SecondaryMap<K, Name<'a>>);

impl<'a, K: Key> Names<'a, K> {
    pub fn new(wanted: impl Iterator<Item = (K, &'a str)>) -> Self {
        let mut names = SecondaryMap::new();
        // Each name in use, with the last suffix that was tried on it.
        let mut taken = FxHashMap::<Name, usize>::default();
        let mut repeats = Vec::new();
        for (id, name) in wanted.map(|(id, name)| (id, Name::new(name))) {
            match taken.insert(name.clone(), 0) {
                None => drop(names.insert(id, name)),
                Some(_) => repeats.push((id, name)),
            }
        }
        for (id, name) in repeats {
            let mut candidates =
                (taken[&name] + 1..).map(|suffix| (suffix, Name(format!("{}.{suffix}", name.0).into())));
            let (suffix, unique) = candidates.find(|(_, name)| !taken.contains_key(name)).expect("suffixes never end");
            taken.extend([(name, suffix), (unique.clone(), 0)]);
            names.insert(id, unique);
        }
        Self(names)
    }

    /// The name of an id, or `?` for one that dangles.
    pub fn of(&self, id: K) -> &Name<'a> {
        self.0.get(id).unwrap_or(&Name(Cow::Borrowed("?")))
    }
}
