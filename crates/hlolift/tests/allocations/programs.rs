//! Programs that together call every routine of the runtime that takes memory, and each family of the others.

use std::sync::Arc;

use hlolift::ir::{Builder, CustomCall, Lapack, Module, Op, Target, Transposition, TriangularSolve};
use hlolift::{ArrayShape, ElementType, Program};

const COMPUTATIONS: &str = "
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
    less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT, type=TOTALORDER }
    less64 { a = f64[] parameter(0)  b = f64[] parameter(1)  c = compare(a, b), direction=LT, type=TOTALORDER }";

const PRODUCT: &str = "dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}";

pub fn parse(instructions: &str) -> Program {
    Program::parse(&format!("{COMPUTATIONS} ENTRY main {{ {instructions} }}")).unwrap()
}

/// The instructions of each program of fixed sizes but LAPACK's.
pub fn texts() -> Vec<String> {
    let product = |a, b| format!("a = {a} parameter(0)  b = {b} parameter(1)  y = {PRODUCT}");
    let convolution = |x, w, window| {
        format!(
            "x = {x} parameter(0)  w = {w} parameter(1)  y = convolution(x, w), window={{{window}}}, dim_labels=b01f_01io->b01f"
        )
    };
    let fft = |x, kind, length| format!("x = {x} parameter(0)  y = fft(x), fft_type={kind}, fft_length={{{length}}}");
    vec![
        "x = f32[64,1024] parameter(0)  e = exponential(x)  h = f16[64,1024] convert(e)
         s = reduce(e, f32[] constant(0)), dimensions={1}, to_apply=sum  y = tuple(h, s)"
            .into(),
        "x = c64[50] parameter(0)  y = sqrt(x)".into(),
        "x = f32[40,500] parameter(0)  y = sort(x), dimensions={1}, to_apply=less".into(),
        "x = f64[3000] parameter(0)  y = sort(x), dimensions={0}, to_apply=less64".into(),
        "x = f32[300,200] parameter(0)  e = exponential(x)  y = topk(e), k=5, largest=true".into(),
        // In place, packed, in slices, and in runs of a long sum.
        product("f32[20,30]", "f32[30,40]"),
        product("f64[48,100]", "f64[100,100]"),
        product("f32[16,6000]", "f32[6000,16]"),
        product("f32[2,2500]", "f32[2500,24]"),
        format!(
            "s = s8[24,24] parameter(0)  u = u8[24,24] parameter(1)  {}  y = tuple(ss, su, us, uu)",
            ["ss", "su", "us", "uu"]
                .map(|it| format!(
                    "{it} = s32[24,24] {}",
                    PRODUCT.replace("a, b", &format!("{}, {}", &it[..1], &it[1..]))
                ))
                .join("  ")
        ),
        format!(
            "x = f32[3000,16] parameter(0)  w = f32[24,16] parameter(1)  a = tanh(x)
                 b = transpose(w), dimensions={{1,0}}  z = {PRODUCT}  y = tanh(z)"
        ),
        convolution("f32[2,24,24,8]", "f32[3,3,8,16]", "size=3x3"),
        convolution("f64[1,6,6,3]", "f64[3,3,3,5]", "size=3x3 lhs_dilate=2x2"),
        convolution("f32[1,40,40,16]", "f32[39,39,16,8]", "size=39x39"),
        fft("c64[1009]", "FFT", "1009"),
        fft("c128[60,283]", "IFFT", "283"),
        fft("f32[65536]", "RFFT", "65536"),
        fft("c128[3,47,9]", "IRFFT", "47,16"),
        fft("f32[4,5,75]", "RFFT", "4,5,75"),
    ]
}

pub fn lapack_routines() -> [Lapack; 15] {
    use Lapack::*;
    let solve =
        TriangularSolve { left_side: true, lower: true, unit_diagonal: false, transpose_a: Transposition::NoTranspose };
    [
        Getrf,
        Potrf { lower: true },
        Trsm(solve),
        Gtsv,
        GtsvPerturbed,
        Geqrf,
        Geqp3,
        Orgqr,
        Ormqr { left: true, transpose: false },
        Gehrd,
        Sytrd { lower: true },
        Syevd { lower: true, vectors: true },
        Gesdd { vectors: true, full: false },
        Geev { left: false, right: true },
        Gees { vectors: true },
    ]
}

/// A routine on a batch of square matrices.
pub fn lapack(routine: Lapack, element: ElementType, batch: usize, order: usize) -> Program {
    let mut module = Module::new("lapack");
    let mut builder = Builder::new(&mut module, "main");
    let operands = routine.signature(element).operands.into_iter().enumerate().map(|(number, member)| {
        let sizes = [batch, order, order];
        builder.parameter(number, ArrayShape::fixed(member.element, &sizes[..1 + member.sides.len()])).unwrap()
    });
    let operands: Vec<_> = operands.collect();
    let call = CustomCall::new("lapack".into(), Target::Lapack(routine), "".into(), false);
    let root = builder.add(Op::CustomCall(Arc::new(call)), &operands).unwrap();
    let main = builder.finish(root).unwrap();
    let main = module.add(main);
    module.set_entry(main);
    Program::from_module(module).unwrap()
}
