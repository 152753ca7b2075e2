//! Unique names that both this parser and XLA's read as names.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;
use slotmap::{Key, SecondaryMap};

/// A name with none but the characters that HLO allows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name<'a>(Cow<'a, str>);

impl<'a> Name<'a> {
    pub fn new(name: &'a str) -> Self {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if starts_well && name.chars().all(is_allowed) {
            return Self(name.into());
        }
        let prefix = if starts_well { "" } else { "_" };
        Self(prefix.chars().chain(name.chars().map(|c| if is_allowed(c) { c } else { '_' })).collect())
    }

    /// Whether XLA's lexer takes it for a keyword or a type, unless it has a `%`.
    fn is_reserved(&self) -> bool {
        const WORDS: &str = "HloModule ENTRY ROOT FileNames FunctionNames FileLocations StackFrames true false inf nan \
            maximal replicated manual unknown unreduced shard_as shard_like last_tile_dim_replicate \
            pred token opaque buffer bf16";
        let is_type = match self.0.as_bytes() {
            [b'f', b'4' | b'6' | b'8', b'e', ..] => true,
            [b'f' | b'c' | b's' | b'u', ..] => match (&self.0[..1], &self.0[1..]) {
                ("f", bits) => matches!(bits, "16" | "32" | "64"),
                ("c", bits) => matches!(bits, "64" | "128"),
                (_, bits) => matches!(bits, "1" | "2" | "4" | "8" | "16" | "32" | "64"),
            },
            _ => false,
        };
        is_type || !self.0.contains('.') && WORDS.split(' ').any(|word| word == self.0)
    }
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_reserved() { "%" } else { "" }, self.0)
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
