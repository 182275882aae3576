//! Prints the syntax errors of the files that it is given.

fn main() {
    let mut failed = false;
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path).expect("a readable UTF-8 file");
        for error in tine_syntax::parse(&path, &text).errors {
            let line = text[..error.at.bytes.start].matches('\n').count() + 1;
            let hint = error.hint.unwrap_or_default();
            println!("{path}:{line}: {} {} ({hint})", error.code.as_str(), error.message);
            failed = true;
        }
    }
    std::process::exit(failed.into());
}
