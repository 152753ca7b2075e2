//! The text of a schedule: a line for the body, and one for each level.

use std::fmt::{self, Display, Formatter, Write};

use super::Schedule;
use crate::build::{Affine, Builder};

impl Schedule {
    /// Adds its text to the builder's list, if that keeps one.
    pub fn record(&self, code: &mut Builder) {
        if let (Some(text), false) = (&mut code.schedules, self.levels.is_empty()) {
            write!(text, "{:?}: {self}", code.subject.origin.name).expect("a string takes any text");
        }
    }
}

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let number = |size: &Affine| size.as_constant().map_or("?".to_owned(), |size| size.to_string());
        writeln!(f, "{} of {:.0} operations", if self.is_fold { "fold" } else { "nest" }, self.size)?;
        for (depth, level) in self.levels.iter().enumerate() {
            let choices = [
                self.shared.as_ref().filter(|it| it.0 == depth).map(|(_, tasks)| format!("{} tasks", number(tasks))),
                (self.transposed == Some(depth)).then(|| "blocks of rows that share loads".to_owned()),
                self.blocks.as_ref().filter(|it| it.depth == depth).map(|it| format!("carries every {}", it.trips)),
                (!level.conditions.is_empty()).then(|| "split at its borders".to_owned()),
                (level.lanes > 1).then(|| format!("{} lanes", level.lanes)),
                level.is_unrolled.then(|| "unrolled".to_owned()),
            ];
            write!(f, "  axis {} of {}", level.axis, number(&level.span.extent))?;
            choices.iter().flatten().try_for_each(|choice| write!(f, ", {choice}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
