use crate::{GRAMMAR, clean, codes, parse};

#[test]
fn deep_nesting_and_long_chains_are_one_error() {
    let many = |piece: &str| piece.repeat(20_000);
    for body in [
        many("(") + "1" + &many(")"),
        many("["),
        many("g(") + &many(")"),
        many("P{x: ") + &many("}"),
        many("-") + "1",
        many("not ") + "a",
        many("!") + "a",
        many("x => ") + "1",
        many("do ") + "1",
        many("return ") + "1",
        many("x := ") + "1",
        many("if a then ") + "1",
        many("if a then 1 else ") + "1",
        many("match ") + "1",
        many("1 + ") + "1",
        "a".to_owned() + &many(".b()"),
        "a".to_owned() + &many(" with b := 1"),
        "a is ".to_owned() + &many("some(") + &many(")"),
        "g[".to_owned() + &many("fn() -> ") + "A]",
        (1..2000).map(|depth| format!("\n{}loop", " ".repeat(depth))).collect(),
        "(".repeat(50) + "1" + &(" + 1".repeat(900) + ")").repeat(50),
    ] {
        let text = format!("fn f() = {body}\nfn g() = 1\n");
        assert_eq!(codes(&text), ["E0010"], "{}", &text[..60]);
    }
    clean(&format!("fn f() = {}1{}", "(".repeat(150), ")".repeat(150)));
    clean(&format!("fn f() = {}1", "if a then 1 else ".repeat(900)));
    clean(&format!("fn f() = [{}]", "1 + 1, ".repeat(20_000)));
}

#[test]
fn every_prefix_of_a_file_parses() {
    for end in 0..GRAMMAR.len() {
        parse(&GRAMMAR[end.saturating_sub(300)..end]);
    }
}

#[test]
fn mutated_files_parse() {
    let pieces: Vec<_> =
        GRAMMAR.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
    let extras = [
        "\"", "\"\"\"", "'", "\\", "{", "}", "\t", "\r", "\n", "é", "\u{feff}", "\0", "/*", "#",
        ";", "<", ">>", "::", "let ", "enum ", "struct ", "elif ", " as ", "||", "++", "--", "?",
        ":",
    ];
    let mut state = 0x2545_F491_4F6C_DD1D_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..10_000 {
        let start = below(pieces.len() - 10);
        let mut mutant = vec![["", "fn f() = do\n  "][below(2)]];
        mutant.extend(pieces[start..].iter().take(10 + below(150)));
        for _ in 0..1 + below(8) {
            let at = below(mutant.len());
            match below(3) {
                0 => mutant[at] = "",
                1 => mutant.insert(at, pieces[below(pieces.len())]),
                _ => mutant.insert(at, extras[below(extras.len())]),
            }
        }
        let text = mutant.concat();
        let outcome = std::panic::catch_unwind(|| parse(&text));
        let outcome = outcome.unwrap_or_else(|_| panic!("in\n{text}"));
        let skipped = outcome.module.definitions.iter().any(|definition| definition.incomplete);
        let has_hole = format!("{:?}", outcome.module).contains("kind: Error");
        assert!(!(skipped || has_hole) || !outcome.errors.is_empty(), "no error in\n{text}");
    }
}
