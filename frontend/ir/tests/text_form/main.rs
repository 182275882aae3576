//! The text form, and the verifier, which is given its cases in it.

use tine_ir::{parse, verify};

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn every_construct_prints_as_it_was_written() {
    assert_eq!(verify(parse(EVERYTHING).unwrap()).unwrap().to_string(), EVERYTHING);
}

#[test]
fn damaged_text_never_panics() {
    let words: Vec<&str> = EVERYTHING.split(' ').filter(|word| !word.is_empty()).collect();
    let (mut unparsed, mut unverified) = (0, 0);
    for at in 0..words.len() {
        for stand_in in ["é", words[at * 7 % words.len()]] {
            let text = [&words[..at], &[stand_in], &words[at + 1..]].concat().join(" ");
            match parse(&text) {
                Ok(module) => unverified += usize::from(verify(module).is_err()),
                Err(_) => unparsed += 1,
            }
        }
    }
    assert!(unparsed > 0 && unverified > 0, "{unparsed}, {unverified}");
}

#[test]
fn syntax_errors_give_their_line() {
    let error = |text: &str| parse(text).unwrap_err().to_string();
    assert_eq!(error("fn @f() {\n  jump\n}"), "line 2: expected an instruction, found `jump`");
    assert_eq!(error("fn @f() {\n\n call @g() }"), "line 3: `g` isn't declared");
    assert_eq!(
        error("constant @c: u8 = 256"),
        "line 1: expected a constant of this type, found `256`"
    );
    assert_eq!(error("fn @f(v4000000000: u8)"), "line 1: the number of v4000000000 is too great");
    assert_eq!(
        error(&format!("static @s: {}", "&".repeat(100_000))),
        "line 1: nesting is deeper than 256"
    );
}

#[test]
fn the_verifier_names_the_function_and_shows_the_instruction() {
    let module = parse("fn @f(v0: u8, v1: i64) { v2: u8 = add v0, v1 return }");
    let error = verify(module.unwrap()).unwrap_err().to_string();
    assert_eq!(error, "invalid IR in `f`: v1 is i64, not u8\n  v2: u8 = add v0, v1");
}

#[test]
fn the_verifier_refuses_each_broken_rule() {
    let cases = [
        ("if v0 { v3: u8 = const 1 } v4: u8 = not v3", "v3 isn't visible"),
        ("for b0 v3: u8 in v1..v1 {} v4: u8 = not v3", "v3 isn't visible"),
        ("v3: u8 = not v3", "v3 isn't visible"),
        ("v1: u8 = const 1", "v1 is assigned twice"),
        ("scope b0 {} exit b0", "nothing may follow"),
        ("scope b0 {} if v0 { exit b0 }", "no such label"),
        ("scope b0 {} loop b0 {}", "label is used twice"),
        ("if v0 { return v1 }", "exactly if the function has a result"),
        ("v3: u8 = const 0x100", "doesn't fit"),
        ("v3: bool = add v0, v0", "doesn't take this type"),
        ("v3: bool = convert v1", "don't convert"),
        ("v3: u16 = bit_cast v1", "don't share their bits"),
        ("v3: u8 = load *v2.0", "no such field"),
        ("v3: u8 = load *v1", "a place starts at"),
        ("v3: u8 = load *v2[v0]", "v0 isn't an integer"),
        ("store @c, v1", "writes to a constant"),
        ("zero *v2", "a run has no size"),
        ("switch v1 { case 1 {} case 2, 1 {} default {} }", "two cases have one key"),
        ("call @f(v0)", "1 arguments for 3 parameters"),
        ("check v0, bounds, v1", "v1 is u8, not site"),
        ("v3: i64 = gid 0", "needs a kernel"),
        ("v3: [u8; 1] = const 0", "every value is a scalar"),
    ];
    let in_function = |(code, rule)| {
        (
            format!("constant @c: u8 = 1 fn @f(v0: bool, v1: u8, v2: &[u8]) {{ {code} return }}"),
            rule,
        )
    };
    let whole = [
        ("fn @f() { fence }", "runs off its end"),
        ("fn @f() import { return }", "an import has no body"),
        ("fn @f() naked { return }", "a naked body"),
        ("constant @c: [u8; 2] = \"abc\"", "doesn't fit"),
        ("constant @c: u32 align 2 = 1", "at least its type's"),
        ("runtime free @f fn @f()", "`free` has the wrong signature"),
    ];
    for (text, rule) in
        cases.map(in_function).into_iter().chain(whole.map(|(text, rule)| (text.into(), rule)))
    {
        let error = verify(parse(&text).unwrap()).expect_err(&text).to_string();
        assert!(error.contains(rule), "{text}: {error}");
    }
    let mut twins = parse("fn @f()").unwrap();
    twins.functions.push(twins.functions.values().next().unwrap().clone());
    assert!(verify(twins).unwrap_err().to_string().contains("two symbols"));
}
