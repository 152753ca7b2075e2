//! The program's names for its arrays, as C identifiers.

use itertools::Itertools;

use crate::signature::stem;

/// A name for each, of letters, digits and single underscores, and no two alike. It is safe only after a prefix.
///
/// JAX's numbering of a name, as in `mass.1`, is dropped. Where names are missing or alike, the position tells them apart.
pub(super) fn identifiers<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let clean =
        |name: &str| stem(name).split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_");
    let names = names.map(clean).collect_vec();
    let counts = names.iter().counts();
    // No name that is kept starts with a digit, or ends as the parameters beside a dynamic result do.
    let is_own = |name: &String| {
        counts[name] == 1
            && name.starts_with(char::is_alphabetic)
            && !name.ends_with("_capacity")
            && !name.ends_with("_sizes")
    };
    let name = |(position, name): (usize, &String)| match is_own(name) {
        true => name.clone(),
        false => [&position.to_string(), name].into_iter().filter(|word| !word.is_empty()).join("_"),
    };
    names.iter().enumerate().map(name).collect()
}
