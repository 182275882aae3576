//! The interpreter, on programs in the IR's text form.

use tine_interp::{Constants, Counts, Error, Machine, Outcome, SiteRecord};
use tine_ir::{Evaluator, Failure, Memory, Site, Symbol, parse, verify};

fn place(site: Site) -> SiteRecord {
    SiteRecord { file: "main.tine".into(), line: site.token, column: 1 }
}

fn run_counting(text: &str, args: &[u64]) -> (Result<Outcome, Error>, Counts) {
    let module = verify(parse(text).unwrap()).unwrap();
    let mut machine = Machine::new(&module, &place).unwrap();
    (machine.call("main", args), machine.counts())
}

fn run(text: &str, args: &[u64]) -> Result<Outcome, Error> {
    run_counting(text, args).0
}

/// `v1` is a new cell of 16 bytes with one owner, and `v2` leads to its words.
fn with_cell(code: &str) -> String {
    format!(
        "static @kept: ptr = zero
         fn @main() {{
           v0: u64 = const 16  v1: ptr = allocate v0, v0  v2: &[u64] = bit_cast v1
           v3: u64 = const 0  v4: u64 = const 1  store *v2[v3], v4
           {code} return
         }}"
    )
}

#[test]
fn arithmetic_is_rusts() {
    let cases: &[(&str, &str, &str, &str, i64)] = &[
        ("i8", "wrap_add", "127", "1", 127i8.wrapping_add(1).into()),
        ("u16", "wrap_mul", "65535", "65535", 65535u16.wrapping_mul(65535).into()),
        ("i32", "div", "-7", "2", -7 / 2),
        ("i32", "rem", "-7", "2", -7 % 2),
        ("i16", "shr", "-256", "4", -256 >> 4),
        ("u8", "shl", "255", "4", (255u8 << 4).into()),
        ("i8", "rotl", "-127", "1", (-127i8).rotate_left(1).into()),
        ("u64", "rotr", "5", "0", 5),
        ("u32", "rotr", "3", "1", 3u32.rotate_right(1).into()),
        ("i64", "mul_high", "-1", "5", -1),
        ("f32", "div", "1.0", "3.0", (1f32 / 3.0).to_bits().into()),
    ];
    for &(ty, op, a, b, expected) in cases {
        let text = format!(
            "fn @main() -> {ty} {{ v0: {ty} = const {a} v1: {ty} = const {b} v2: {ty} = {op} v0, v1 return v2 }}"
        );
        assert_eq!(run(&text, &[]), Ok(Outcome::Returned(expected as u64)), "{text}");
    }
}

#[test]
fn an_operation_whose_condition_fails_is_an_error() {
    let cases = [
        ("v1: i8 = const 127  v2: i8 = add v1, v1", "Add of 127 and 127"),
        ("v1: i8 = const -128  v2: i8 = const -1  v3: i8 = rem v1, v2", "Rem of -128 and -1"),
        ("v1: u8 = const 8  v2: u8 = shl v1, v1", "Shl of 8 and 8"),
        ("v1: f64 = const 256.0  v2: u8 = convert v1", "conversion is out of range"),
        ("local l0: [u8; 4]  v1: u8 = const 4  v2: u8 = load l0[v1]", "index is out of bounds"),
        ("v1: &u8 = const 0  v2: u8 = load *v1", "null pointer"),
        ("asm() operands() clobbers()", "inline assembly"),
        ("call @puts()", "can't call `puts`"),
    ];
    for (code, expected) in cases {
        let error = run(&format!("fn @puts() c import fn @main() {{ {code} return }}"), &[])
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected) && error.ends_with("in `main`"), "{error}");
    }
}

#[test]
fn cells_are_counted() {
    let shared = with_cell("retain v1  release v1 { unreachable }  release v1 { free v1, v0, v0 }");
    assert_eq!(
        run_counting(&shared, &[]),
        (Ok(Outcome::Returned(0)), Counts { allocations: 1, frees: 1 })
    );
    let owned_by_a_static = with_cell(
        "v5: ptr = allocate v0, v0  v6: u64 = bit_cast v5  store *v2[v4], v6  store @kept, v1",
    );
    assert_eq!(run(&owned_by_a_static, &[]), Ok(Outcome::Returned(0)));
}

#[test]
fn mistakes_with_cells_are_errors() {
    let cases = [
        ("", "a leak of 16 bytes"),
        ("free v1, v0, v0  free v1, v0, v0", "double release"),
        ("free v1, v0, v0  release v1 {}", "double release"),
        ("free v1, v0, v0  v5: ptr = allocate v0, v0  v6: u64 = load *v2[v4]", "use after release"),
        ("free v1, v0, v0  store *v2[v4], v4", "use after release"),
        ("free v1, v4, v0", "freeing 1 bytes"),
        ("v5: u8 = const 2  store *v2[v5], v4", "outside any allocation"),
    ];
    for (code, expected) in cases {
        let error = run(&with_cell(code), &[]).unwrap_err().to_string();
        assert!(error.contains(expected) && error.ends_with("in `main`"), "{code}: {error}");
    }
}

#[test]
fn running_out_is_a_trap() {
    let trapped = |text: &str| Err(Error::Trapped(text.into(), Site::NONE));
    assert_eq!(run("fn @main() { call @main() return }", &[]), trapped("stack overflow"));
    assert_eq!(
        run("fn @main() { local l0: [u64; 4000000000] return }", &[]),
        trapped("stack overflow")
    );
    let allocate = "fn @main(v0: u64) { v1: u64 = const 8  v2: ptr = allocate v0, v1 return }";
    assert_eq!(run(allocate, &[1 << 50]), trapped("out of memory"));
    assert_eq!(run(allocate, &[u64::MAX]), trapped("out of memory"));
}

#[test]
fn a_trap_reaches_the_runtime_with_its_site() {
    let text = format!(
        "runtime trap @report
         record %Site {{ptr, u32, u32}}
         fn @report(v0: &[u8], v1: u64, v2: &[u8], v3: u64, v4: ptr) {{
           v5: &%Site = bit_cast v4  v6: u32 = load *v5.1  v7: u64 = convert v6  v8: u64 = add v7, v3
           v9: u64 = const {}  v10: i64 = system_call(v9, v8, v1, v1, v1, v1, v1)
           unreachable
         }}
         fn @main() {{ v0: site = site main:40  trap panic \"no\", v0 }}",
        libc::SYS_exit_group
    );
    assert_eq!(run(&text, &[]), Ok(Outcome::Exited(40 + "no".len() as i32)));
}

#[test]
fn a_launch_runs_each_group_in_turn() {
    let text = "
        fn @prepare()
        fn @note(v0: &i64) kernel(2, 2) names() prepare @prepare {
          v1: i64 = gid 0  v2: i64 = gid 1  v3: i64 = const 3  v4: i64 = mul v2, v3  v5: i64 = add v4, v1
          v6: i64 = load *v0  v7: i64 = const 10  v8: i64 = mul v6, v7  v9: i64 = add v8, v5  store *v0, v9
          return
        }
        fn @main(v0: i64, v1: i64) -> i64 {
          local l0: i64  zero l0  v2: &i64 = address l0
          launch @note(v2) threads(v0, v1)
          v3: i64 = load l0  return v3
        }";
    assert_eq!(run(text, &[3, 3]), Ok(Outcome::Returned(13_425_678)));
    assert_eq!(run(text, &[3, 0]), Ok(Outcome::Returned(0)));
}

fn evaluate(code: &str) -> Result<Box<dyn Memory>, Failure> {
    let text = format!(
        "pointer_bytes 4  constant @text: [u8; 2] = \"hi\"  static @counter: u32 = 0
         fn @value(v0: out &[u32; 2]) {{ v1: u32 = const 0  v2: u32 = const 1 {code} return }}"
    );
    let module = parse(&text).unwrap();
    Constants.evaluate(&module, module.function_named("value").unwrap())
}

#[test]
fn a_constant_may_hold_cells_and_addresses() {
    let memory = evaluate(
        "v3: &[u8; 2] = address @text  v4: u32 = bit_cast v3  store *v0[v1], v4
         v5: ptr = allocate v2, v2  v6: u8 = const 9  volatile_store v5, v6  v7: u32 = bit_cast v5  store *v0[v2], v7",
    )
    .unwrap();
    let word = |at| {
        u32::from_le_bytes(
            memory.bytes(memory.result_address() + at, 4).unwrap().try_into().unwrap(),
        )
    };
    assert!(matches!(memory.symbol_at(word(0).into()), Some(Symbol::Global(_))));
    assert_eq!(memory.bytes(word(0).into(), 2), Some(&b"hi"[..]));
    assert_eq!(memory.bytes(word(4).into(), 1), Some(&[9][..]));
    assert_eq!(memory.bytes(word(4).into(), 2), None);
}

#[test]
fn a_constant_is_kept_within_its_limits() {
    let cases = [
        ("local l0: [u8; 1000000]  loop b0 { zero l0 }", "more than 400 million steps"),
        ("v3: u32 = const 50000000  loop b0 { v4: ptr = allocate v3, v2 }", "more than 256 MiB"),
        ("call @value(v0)", "stack overflow"),
        ("v3: u32 = load @counter", "a use of a static"),
        ("v3: &[u8; 2] = address @text  zero *v3", "a write to a constant"),
        ("v3: u32 = const 4000000000  v4: &u8 = bit_cast v3  zero *v4", "holds nothing"),
        ("v3: i32 = system_call(v1, v1, v1, v1, v1, v1, v1)", "a system call"),
    ];
    for (code, expected) in cases {
        let Err(Failure::Stopped(why) | Failure::Trapped(why, _)) = evaluate(code) else {
            panic!("{code}")
        };
        assert!(why.contains(expected), "{code}: {why}");
    }
}
