//! Work on narrow integers, which goes in lanes of 8 or 16 bits where that changes no result.

use fastrand::Rng;
use hlolift::{Cpu, Emit, Options, Program};
use insta::assert_snapshot;

use crate::vectors::agrees;

fn emitted(what: Emit, text: &str) -> String {
    let options = Options::new().target("x86_64-unknown-linux-gnu".parse().unwrap(), Cpu::Avx2);
    Program::parse(text).unwrap().emit(what, &options).unwrap()
}

#[test]
fn bytes_that_wrap_stay_bytes() {
    let text = "main { x = s8[32] parameter(0)  y = u8[32] parameter(1)  sum = add(x, x)  same = u8[32] convert(sum)
        is_less = compare(same, y), direction=LT  z = select(is_less, x, sum) }";
    assert_snapshot!(emitted(Emit::Loops, text), @r#"
    arena 0 slots 0 vectors 256
    buffer arg0: 32
    buffer arg1: 32
    buffer out0: 32

    cold f0 "module" {
      v0: i8x32 = load.s8 arg0[0]
      v1: i8x32 = add v0, v0
      v2: i8x32 = refined v1
      v3: i8x32 = refined v2
      v4: i8x32 = load.u8 arg1[0]
      v5: i8x32 = less_unsigned v3, v4
      v6: i8x32 = select v5, v0, v2
      store.s8 out0[0], v6
    }
    "#);
}

#[test]
fn lanes_are_as_wide_as_the_widest_number_that_is_needed_whole() {
    let lanes = |formula: &str| {
        let text = format!(
            "main {{ x = u8[96] parameter(0)  y = u8[96] parameter(1)  a = s32[96] convert(x)  b = s32[96] convert(y)
                three = s32[] constant(3)  k = s32[96] broadcast(three)  {formula}  z = u8[96] convert(c) }}"
        );
        let loops = emitted(Emit::Loops, &text);
        ["i8x", "i16x", "i32x"].into_iter().rfind(|kind| loops.contains(kind)).unwrap()
    };
    assert_eq!(lanes("c = subtract(a, b)"), "i8x");
    assert_eq!(lanes("s = add(a, b)  c = divide(s, k)"), "i16x");
    assert_eq!(lanes("s = subtract(a, b)  c = abs(s)"), "i16x");
    assert_eq!(lanes("p = multiply(a, b)  s = add(p, p)  c = shift-right-logical(s, k)"), "i32x");
}

/// A random formula on vectors of one length, most of whose numbers are narrow.
struct Formula {
    random: Rng,
    length: usize,
    types: Vec<&'static str>,
    lines: Vec<String>,
    parameters: usize,
}

impl Formula {
    fn add(&mut self, shape: &str, op: String) -> String {
        self.lines.push(format!("v{} = {shape} {op}", self.lines.len()));
        format!("v{}", self.lines.len() - 1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn parameter(&mut self, ty: &str, length: usize) -> String {
        self.parameters += 1;
        self.add(&format!("{ty}[{length}]"), format!("parameter({})", self.parameters - 1))
    }

    fn constant(&mut self, ty: &str, choices: &[i32]) -> String {
        let number = self.pick(choices);
        let wide = self.add("s32[]", format!("constant({number})"));
        let scalar = self.add(&format!("{ty}[]"), format!("convert({wide})"));
        self.add(&format!("{ty}[{}]", self.length), format!("broadcast({scalar})"))
    }

    fn value(&mut self, ty: &'static str, depth: u32) -> String {
        let (length, other, is_pred) = (self.length, self.pick(&self.types.clone()), ty == "pred");
        let inner = depth.saturating_sub(1);
        let op = match self.random.u32(if depth == 0 { 0..6 } else { 4..22 }) {
            0..=2 if ty == "s32" => format!("convert({})", self.parameter(other.min("s8"), length)),
            0..=2 => return self.parameter(ty, length),
            3 => {
                let step = self.random.usize(2..=4);
                format!("slice({}), slice={{[1:{}:{step}]}}", self.parameter(ty, step * length), step * length)
            }
            4 => return self.constant(ty, &[0, 1, 3, 100, 127, 128, 255, 256, 32767, -1, -128, -32768]),
            5 => {
                let single = self.parameter(ty, 1);
                format!("broadcast({})", self.add(&format!("{ty}[]"), format!("reshape({single})")))
            }
            6..=8 => format!("convert({})", self.value(other, inner)),
            9 => format!("reverse({}), dimensions={{0}}", self.value(ty, inner)),
            10 | 11 => {
                format!("select({}, {}, {})", self.value("pred", inner), self.value(ty, inner), self.value(ty, inner))
            }
            12..=18 if is_pred => {
                let direction = self.pick(&["EQ", "NE", "LT", "LE", "GT", "GE"]);
                format!("compare({}, {}), direction={direction}", self.value(other, inner), self.value(other, inner))
            }
            12 => {
                let ops = &["not", "negate", "abs", "sign"][..if ty.starts_with('s') { 4 } else { 2 }];
                format!("{}({})", self.pick(ops), self.value(ty, inner))
            }
            13 | 14 => {
                let op = self.pick(&["shift-left", "shift-right-logical", "shift-right-arithmetic"]);
                format!("{op}({}, {})", self.value(ty, inner), self.constant(ty, &[1, 3, 7, 8, 9, 15, 16, 24, 31]))
            }
            15 => {
                let op = self.pick(&["divide", "remainder", "multiply"]);
                format!("{op}({}, {})", self.value(ty, inner), self.constant(ty, &[2, 3, 7, 10, 100, 255, 1000, -5]))
            }
            choice => {
                let ops = if choice <= 18 {
                    ["add", "subtract", "multiply", "minimum", "maximum"]
                } else {
                    ["and", "or", "xor", "minimum", "maximum"]
                };
                format!("{}({}, {})", self.pick(&ops), self.value(ty, inner), self.value(ty, inner))
            }
        };
        self.add(&format!("{ty}[{length}]"), op)
    }
}

#[test]
fn random_formulas_and_their_reductions() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let all = ["u8", "s8", "u8", "s8", "u16", "s16", "s32", "pred", "u4", "s4"];
        let (types, length) = (random.choose_multiple(all, 3), random.usize(33..700));
        let mut formula = Formula { random, length, types: types.clone(), lines: Vec::new(), parameters: 0 };
        let (ty, depth) = (formula.pick(&types), formula.random.u32(1..=4));
        let value = formula.value(ty, depth);
        let op = formula.pick(&["add", "minimum", "maximum", "xor"]);
        if seed % 4 == 0 {
            let start = formula.add(&format!("{ty}[]"), "constant(0)".to_owned());
            formula.add(&format!("{ty}[]"), format!("reduce({value}, {start}), dimensions={{0}}, to_apply=fold"));
        } else if seed % 4 == 1 {
            let second = formula.value(ty, 1);
            let [a, b] = [value, second].map(|it| formula.add(&format!("{ty}[{length},1]"), format!("reshape({it})")));
            formula.add(&format!("{ty}[{length},3]"), format!("concatenate({a}, {b}, {a}), dimensions={{1}}"));
        }
        agrees(&format!(
            "fold {{ a = {ty}[] parameter(0)  b = {ty}[] parameter(1)  c = {op}(a, b) }} main {{ {} }}",
            formula.lines.join("\n")
        ));
    }
}
