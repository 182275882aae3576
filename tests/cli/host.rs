//! Programs meeting pipes, terminals, full disks and limits.

use crate::common::Folder;
use crate::{HELLO, HOST_TIERS};

const COUNTS: &str = "fn main() ! log\n= do\n  for n in 0..50_000\n    log(\"{n}\")\n";

#[test]
fn lost_output_is_never_success() {
    let folder = Folder::with(&[("hello.tine", HELLO), ("counts.tine", COUNTS)]);
    for flags in HOST_TIERS.map(|flags| flags.join(" ")) {
        let run = |rest| folder.shell(&format!("\"$TINE\" run {flags} {rest}"));
        run("hello.tine > /dev/full").is(
            1,
            "",
            "error: can't write to standard output: no space left on device\n",
        );
        let piped = format!("(\"$TINE\" run {flags} counts.tine; echo $? >&2) | head -1");
        folder.shell(&piped).is(0, "0\n", "141\n");
    }
    folder.tine(&["build", "counts.tine"]).prints("");
    folder.shell("trap '' PIPE; (./counts; echo $? >&2) | head -1").is(
        0,
        "0\n",
        "error: can't write to standard output\n1\n",
    );
    folder.shell("./counts >&-").says(1, "can't write to standard output");
    // Only the last flush fails: the limit is in blocks of 512 bytes, and the output has 288,890.
    folder
        .shell("trap '' XFSZ; ulimit -f 564; ./counts > file")
        .says(1, "can't write to standard output");
}

#[test]
fn output_is_held_back_unless_it_goes_to_a_terminal() {
    let folder = Folder::with(&[("main.tine", &COUNTS.replace("50_000", "20"))]);
    folder.tine(&["build", "main.tine"]).prints("");
    let writes = |line| {
        folder.shell(line).says(0, "");
        String::from_utf8(folder.read("calls")).unwrap().lines().count()
    };
    assert_eq!(writes("strace -qq -e write -o calls ./main"), 2);
    assert_eq!(writes("script -qec 'strace -qq -e write -o calls ./main' /dev/null"), 20);
}

#[test]
fn a_prompt_comes_before_the_wait_for_its_answer() {
    let source = "\
use std.io

fn main() ! log, io, fail[io.IoError]
= do
  for _ in 0..4
    log(\"?\")
    io.log_error(io.read_line().get)
";
    let folder = Folder::with(&[("main.tine", source)]);
    let answerer = "for n in 1 2 3 4; do read -r question; echo $question$n; done";
    let line = format!(
        "mkfifo answers; \"$TINE\" run main.tine --timeout 60 < answers | ({answerer}) > answers"
    );
    folder.shell(&line).is(0, "", "?1\n?2\n?3\n?4\n");
}

#[test]
fn any_bytes_pass_through() {
    let source = "\
use std.io

fn main() ! log, io, fail[io.IoError]
= do
  var chunk: [U8; 1000] = [0; 1000]
  count = io.read(&mut chunk)
  io.write_bytes(chunk[..count])
  io.write_bytes(io.read_all())
";
    let folder = Folder::with(&[("main.tine", source)]);
    let bytes: Vec<u8> =
        (0..300_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    folder.write("in", &bytes);
    folder.shell("cat in | \"$TINE\" run main.tine | cat > out").prints("");
    assert!(folder.read("out") == bytes);
}

#[test]
fn arguments_and_variables_arrive_as_they_are() {
    let source = "\
use std.env

fn main() ! log, env
= do
  for arg in env.args()
    log(\"[{arg}]\")
  log(\"{env.program()} {env.get(\"GREETING\").or(\"unset\")} {env.get(\"GREET\").is_none}\")
";
    let folder = Folder::with(&[("main.tine", source)]);
    for flags in ["", "--interp", "--native", "--target aarch64-linux"] {
        let line = format!(
            "GREETING='a=b c' \"$TINE\" run main.tine {flags} -- 'x y' '' --help \"$(printf 'é\\377')\""
        );
        folder.shell(&line).prints("[x y]\n[]\n[--help]\n[é\u{fffd}]\nmain.tine a=b c true\n");
    }
}

#[test]
fn running_out_of_memory_is_a_trap() {
    let source = "\
fn main() ! log
= do
  var blocks: List[List[U8]] = []
  for n in 0..100_000
    blocks.push(List.filled(100_000, n.wrap_u8))
  log(\"{blocks.len}\")
";
    let folder = Folder::with(&[("main.tine", source)]);
    folder.tine(&["build", "main.tine"]).prints("");
    folder.shell("ulimit -v 30000; ./main").says(70, "trap: out of memory");
}

#[test]
fn a_large_frame_cannot_step_over_the_guard() {
    let source = "\
fn deeper(n: Int) -> Int
= do
  if n % 1000 == 999 then
    var big: [Int; 400_000] = [0; 400_000]
    big[n] := n
    return big[deeper(n + 1)]
  deeper(n + 1) + 1

fn main() -> Int ! log
= do
  log(\"one\")
  log(\"two\")
  deeper(0)
";
    let folder = Folder::with(&[("main.tine", source)]);
    for flags in [
        &[][..],
        &["--native"],
        &["--release"],
        &["--target", "aarch64-linux"],
        &["--target", "riscv64-linux"],
    ] {
        let ran = folder.tine(&[&["run", "main.tine"], flags].concat());
        ran.compare(70, "one\ntwo\n", "trap: stack overflow\n")
            .unwrap_or_else(|problem| panic!("{flags:?}: {problem}"));
    }
}

#[test]
fn endless_recursion_traps_where_the_stack_has_no_limit() {
    let source = "fn deeper(n: Int) -> Int = deeper(n + 1) + 1\nfn main() -> Int = deeper(0)\n";
    let folder = Folder::with(&[("main.tine", source)]);
    folder.tine(&["build", "main.tine"]).prints("");
    // Without the trap, the limit on processor time would end it.
    let ran = folder.shell("ulimit -s unlimited && ulimit -t 2 && ./main");
    ran.is(70, "", "trap: stack overflow\n");
}

#[test]
fn a_wild_pointer_is_not_called_a_stack_overflow() {
    let source = "fn main() -> Int\n  unsafe \"it doesn't hold\"\n= Ptr[Int].at(4096).read\n";
    Folder::with(&[("main.tine", source)]).tine(&["run", "main.tine"]).says(139, "signal 11");
}
