//! `shape_assertion`: a check of the program's own.

use hlolift_ir::{CustomCall, ElementType, ErrorKind};
use hlolift_runtime::abi::FAILURE_VALUES;

use super::Site;
use crate::build::Builder;
use crate::lower::array::Datum;

pub(super) fn assertion(code: &mut Builder, site: &Site, call: &CustomCall) -> Datum {
    let operands = site.arrays();
    let (holds, mut values) = (operands[0].at(code, &[]).re, Vec::new());
    let message = call.assertion_message(|number| {
        let operand = operands[1..].get(number)?;
        if values.len() == FAILURE_VALUES {
            return Some("?".to_owned());
        }
        let value = operand.at(code, &[]);
        let value = code.convert(value, ElementType::S64).re;
        values.push(code.affine(value));
        Some("{}".to_owned())
    });
    code.check(holds, ErrorKind::Invalid, || message, &Vec::from_iter(&values));
    site.assemble([])
}
