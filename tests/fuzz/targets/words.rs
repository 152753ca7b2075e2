//! Mutations of text. Few changes of bytes get past a parser, so most swap a word for another of its kind.

use itertools::Itertools;
use libfuzzer_sys::fuzzer_mutate;

/// Each of `kinds` is words that can stand for each other, and the first is numbers.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, kinds: &[Vec<&str>]) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) > 0);
    match text.and_then(|text| swap_word(text, kinds, &mut rng)).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}

fn swap_word(text: &str, kinds: &[Vec<&str>], rng: &mut fastrand::Rng) -> Option<String> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let pieces = text.as_bytes().chunk_by(|&a, &b| is_letter(a.into()) == is_letter(b.into()));
    let mut pieces: Vec<&str> = pieces.map(str::from_utf8).try_collect().ok()?;
    let words = pieces.iter().positions(|piece| piece.starts_with(is_letter)).collect_vec();
    let &chosen = rng.choice(&words)?;
    let old = pieces[chosen];
    let kind = kinds.iter().find(|kind| kind.contains(&old)).or(old.parse::<f64>().is_ok().then(|| &kinds[0]));
    let new = match kind {
        Some(kind) => *rng.choice(kind)?,
        None => pieces[*rng.choice(&words)?],
    };
    // A size or a type often has to change everywhere for the shapes to fit.
    match rng.bool() {
        true => pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new),
        false => pieces[chosen] = new,
    }
    Some(pieces.concat())
}
