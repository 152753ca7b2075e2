//! Arithmetic on floats, scalars and vectors alike. Each table has the forms for vectors of `f32` and `f64`, and then
//! those for scalars.

use hlolift_loops::{Binary, Node, Relation, Type, Unary, Value};
use iced_x86::Code::{self, *};

use super::mask::{Comparison, predicate};
use super::{Selector, Variables};
use crate::wide::machine::Operand::{self, Anywhere, Byte, Held};
use crate::wide::machine::Width::{self, Low, Whole};
use crate::wide::machine::{Class, Role, Step, Variable};

/// For `a * b + c`, `a * b - c` and `c - a * b`: the forms 132, 213 and 231.
#[rustfmt::skip]
const FUSED: [[[Code; 3]; 4]; 3] = [
    [
        [VEX_Vfmadd132ps_ymm_ymm_ymmm256, VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd231ps_ymm_ymm_ymmm256],
        [VEX_Vfmadd132pd_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256],
        [VEX_Vfmadd132ss_xmm_xmm_xmmm32, VEX_Vfmadd213ss_xmm_xmm_xmmm32, VEX_Vfmadd231ss_xmm_xmm_xmmm32],
        [VEX_Vfmadd132sd_xmm_xmm_xmmm64, VEX_Vfmadd213sd_xmm_xmm_xmmm64, VEX_Vfmadd231sd_xmm_xmm_xmmm64],
    ],
    [
        [VEX_Vfmsub132ps_ymm_ymm_ymmm256, VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub231ps_ymm_ymm_ymmm256],
        [VEX_Vfmsub132pd_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256, VEX_Vfmsub231pd_ymm_ymm_ymmm256],
        [VEX_Vfmsub132ss_xmm_xmm_xmmm32, VEX_Vfmsub213ss_xmm_xmm_xmmm32, VEX_Vfmsub231ss_xmm_xmm_xmmm32],
        [VEX_Vfmsub132sd_xmm_xmm_xmmm64, VEX_Vfmsub213sd_xmm_xmm_xmmm64, VEX_Vfmsub231sd_xmm_xmm_xmmm64],
    ],
    [
        [VEX_Vfnmadd132ps_ymm_ymm_ymmm256, VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd231ps_ymm_ymm_ymmm256],
        [VEX_Vfnmadd132pd_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256],
        [VEX_Vfnmadd132ss_xmm_xmm_xmmm32, VEX_Vfnmadd213ss_xmm_xmm_xmmm32, VEX_Vfnmadd231ss_xmm_xmm_xmmm32],
        [VEX_Vfnmadd132sd_xmm_xmm_xmmm64, VEX_Vfnmadd213sd_xmm_xmm_xmmm64, VEX_Vfnmadd231sd_xmm_xmm_xmmm64],
    ],
];

impl Selector<'_> {
    /// The position in a table, the width of the registers, and the bytes that an operand in memory has.
    fn form(&self, Type { kind, lanes }: Type) -> (usize, Width, usize) {
        let is_double = usize::from(kind.bits() == 64);
        if lanes == 1 { (2 + is_double, Low, 4 << is_double) } else { (is_double, Whole, self.output.vector_bytes) }
    }

    pub fn float_unary(&mut self, op: Unary, ty: Type, x: Variable) -> Variable {
        let (bits, (column, width, _)) = (ty.kind.bits(), self.form(ty));
        let rounds = [
            VEX_Vroundps_ymm_ymmm256_imm8,
            VEX_Vroundpd_ymm_ymmm256_imm8,
            VEX_Vroundss_xmm_xmm_xmmm32_imm8,
            VEX_Vroundsd_xmm_xmm_xmmm64_imm8,
        ];
        let (codes, mode) = match op {
            Unary::Negate => return self.with_constant(VEX_Vxorps_ymm_ymm_ymmm256, x, bits, 1 << (bits - 1)),
            Unary::Abs => return self.with_constant(VEX_Vandps_ymm_ymm_ymmm256, x, bits, !(1 << (bits - 1))),
            Unary::Sqrt => (
                [
                    VEX_Vsqrtps_ymm_ymmm256,
                    VEX_Vsqrtpd_ymm_ymmm256,
                    VEX_Vsqrtss_xmm_xmm_xmmm32,
                    VEX_Vsqrtsd_xmm_xmm_xmmm64,
                ],
                None,
            ),
            Unary::Nearest => (rounds, Some(0)),
            Unary::Floor => (rounds, Some(1)),
            Unary::Ceil => (rounds, Some(2)),
            Unary::Trunc => (rounds, Some(3)),
            _ => unreachable!("the verifier refuses {op} of a float"),
        };
        // A scalar form takes the other lanes from a first operand.
        let operands: Vec<_> = (ty.lanes == 1)
            .then_some(Held(x, width))
            .into_iter()
            .chain([Anywhere(x, width)])
            .chain(mode.map(Byte))
            .collect();
        self.emit(codes[column], width, &operands)
    }

    pub fn float_binary(&mut self, op: Binary, ty: Type, a: Variable, b: Variable) -> Variable {
        let codes = match op {
            Binary::And => return self.commute(VEX_Vandps_ymm_ymm_ymmm256, a, b),
            Binary::Or => return self.commute(VEX_Vorps_ymm_ymm_ymmm256, a, b),
            Binary::Xor => return self.commute(VEX_Vxorps_ymm_ymm_ymmm256, a, b),
            Binary::Scale => {
                return self.combine(
                    super::by_width(
                        ty.kind.bits(),
                        EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er,
                        EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er,
                    ),
                    a,
                    b,
                );
            }
            Binary::Add => [
                VEX_Vaddps_ymm_ymm_ymmm256,
                VEX_Vaddpd_ymm_ymm_ymmm256,
                VEX_Vaddss_xmm_xmm_xmmm32,
                VEX_Vaddsd_xmm_xmm_xmmm64,
            ],
            Binary::Subtract => [
                VEX_Vsubps_ymm_ymm_ymmm256,
                VEX_Vsubpd_ymm_ymm_ymmm256,
                VEX_Vsubss_xmm_xmm_xmmm32,
                VEX_Vsubsd_xmm_xmm_xmmm64,
            ],
            Binary::Multiply => [
                VEX_Vmulps_ymm_ymm_ymmm256,
                VEX_Vmulpd_ymm_ymm_ymmm256,
                VEX_Vmulss_xmm_xmm_xmmm32,
                VEX_Vmulsd_xmm_xmm_xmmm64,
            ],
            Binary::Divide => [
                VEX_Vdivps_ymm_ymm_ymmm256,
                VEX_Vdivpd_ymm_ymm_ymmm256,
                VEX_Vdivss_xmm_xmm_xmmm32,
                VEX_Vdivsd_xmm_xmm_xmmm64,
            ],
            Binary::Min => [
                VEX_Vminps_ymm_ymm_ymmm256,
                VEX_Vminpd_ymm_ymm_ymmm256,
                VEX_Vminss_xmm_xmm_xmmm32,
                VEX_Vminsd_xmm_xmm_xmmm64,
            ],
            Binary::Max => [
                VEX_Vmaxps_ymm_ymm_ymmm256,
                VEX_Vmaxpd_ymm_ymm_ymmm256,
                VEX_Vmaxss_xmm_xmm_xmmm32,
                VEX_Vmaxsd_xmm_xmm_xmmm64,
            ],
            _ => unreachable!("the verifier refuses {op} of floats"),
        };
        let ((column, width, bytes), commutes) = (self.form(ty), matches!(op, Binary::Add | Binary::Multiply));
        let (a, b) =
            if commutes && matches!(self.source(a, width, bytes), Operand::Memory(_)) { (b, a) } else { (a, b) };
        let role = if commutes { Role::Commutative } else { Role::Pure };
        self.add(role, codes[column], width, None, &[Held(a, width), self.source(b, width, bytes)])
    }

    /// A mask, of a scalar too.
    pub fn float_compare(&mut self, relation: Relation, ty: Type, a: Variable, b: Variable) -> Variable {
        let predicate = predicate(relation);
        let codes = [
            VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
            VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
            VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
            VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
        ];
        let (column, width, bytes) = self.form(ty);
        // With its operands exchanged, "less" is "greater", so that a constant can stay in memory on either side.
        let (a, b, predicate) =
            if self.is_literal(a) && matches!(predicate, 1 | 2) { (b, a, 15 - predicate) } else { (a, b, predicate) };
        self.mask(
            Comparison { code: codes[column], operands: [a, b], predicate: Some(predicate), width },
            ty.kind.bits(),
            bytes,
        )
    }

    pub fn multiply_add(&mut self, terms: [Value; 3]) -> Variables {
        let [(a, negates_a), (b, negates_b), (c, subtracts)] = terms.map(|term| match self.local_node(term) {
            Some(&Node::Unary(Unary::Negate, operand)) => (operand, true),
            _ => (term, false),
        });
        let (row, c) = if negates_a != negates_b { (2, terms[2]) } else { (usize::from(subtracts), c) };
        let (column, width, bytes) = self.form(self.program[a].ty);
        let fuse = |this: &mut Self, variables: [Variable; 3]| {
            let (mut terms, result) = (variables.map(|it| Anywhere(it, width)), this.variable(Class::Vector));
            if let Some(loaded) =
                variables.iter().position(|&it| matches!(this.source(it, width, bytes), Operand::Memory(_)))
            {
                terms[loaded] = this.source(variables[loaded], width, bytes);
            }
            this.push(Step::Fused { forms: FUSED[row][column], result, terms, width });
            result
        };
        let [a, b, c] = [a, b, c].map(|term| self.variables(term));
        itertools::izip!(a, b, c).map(|terms| fuse(self, terms.into())).collect()
    }
}
