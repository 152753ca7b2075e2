//! `shape_assertion`: a check of the program's own.

use hlolift_ir::{CustomCall, ElementType, ErrorKind};
use hlolift_runtime::abi::FAILURE_VALUES;

use super::Site;
use crate::lower::Lowerer;
use crate::lower::array::Datum;

impl Lowerer {
    pub(super) fn assertion(&mut self, site: &Site, call: &CustomCall) -> Datum {
        let operands = site.arrays();
        let (holds, mut values) = (self.at(&operands[0], &[]).re, Vec::new());
        let message = call.assertion_message(|number| {
            let operand = operands[1..].get(number)?;
            if values.len() == FAILURE_VALUES {
                return Some("?".to_owned());
            }
            let value = self.at(operand, &[]);
            let value = self.code.convert(value, ElementType::S64).re;
            values.push(self.code.affine(value));
            Some("{}".to_owned())
        });
        self.code.check(holds, ErrorKind::Invalid, || message, &Vec::from_iter(&values));
        site.assemble([])
    }
}
