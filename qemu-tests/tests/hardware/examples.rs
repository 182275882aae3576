//! `examples/firmware/` and `examples/kernel/`.

use tine_qemu_tests::{BUILT_IN, Board, EVERY, NRF51, TWO_CORES, Test, Workshop, tests};

pub const TESTS: &[Test] = tests! {
    shell_tunes_the_control_loop: EVERY,
    shell_takes_input_that_came_before_it: BUILT_IN,
    firmwares_own_tests_pass: &[NRF51],
    kernel_preempts_and_isolates_tasks: TWO_CORES,
};

/// The controller and the motor, worked out here.
#[derive(Default)]
struct Model {
    speed: i32,
    integral: i32,
    last_error: i32,
}

impl Model {
    fn run(&mut self, steps: u32, goal: i32, [p, i, d]: [i32; 3]) -> String {
        let mut drive = 0;
        for _ in 0..steps {
            let error = goal - self.speed;
            self.integral = (self.integral + i * error).clamp(-1_000_000, 1_000_000);
            let sum = p * error + self.integral + d * (error - self.last_error);
            drive = (sum / 100).clamp(-10_000, 10_000);
            (self.speed, self.last_error) = (self.speed + (drive - self.speed) / 8, error);
        }
        format!("speed {}, drive {drive}\n", self.speed)
    }
}

fn shell_tunes_the_control_loop(shop: &Workshop, board: Board) {
    let mut model = Model::default();
    let long = "x".repeat(200);
    let exchanges = [
        ("help", "goal N, p N, i N, d N, run N, quit\n".into()),
        ("goal 1500", String::new()),
        ("run 5", model.run(5, 1500, [200, 30, 20])),
        ("spin 1", "unknown command\n".into()),
        ("p 10001", "expected a number from 0 to 10000\n".into()),
        ("p 900", String::new()),
        ("goal 9000", String::new()),
        ("run 40", model.run(40, 9000, [900, 30, 20])),
        (&long, "too long\n".into()),
    ];
    let mut shell = shop.talk_to("firmware/main.tine", board);
    shell.expect("motor shell; try help\n> ");
    shell.send("hx\x7f\x08\r");
    shell.expect("hx\x08 \x08\x08 \x08\n> ");
    // Sent at once, the long line fills the ring while the loop runs.
    shell.send(&exchanges.iter().flat_map(|(line, _)| [line, "\n"]).collect::<String>());
    for (line, answer) in &exchanges {
        shell.expect(&format!("{line}\n{answer}> "));
    }
    shell.send("quit\n");
    shell.expect("quit\n");
    assert_eq!(shell.status(), Some(0));
}

fn shell_takes_input_that_came_before_it(shop: &Workshop, board: Board) {
    let mut shell = shop.talk_to("firmware/main.tine", board);
    shell.send("quit\n");
    shell.expect("motor shell; try help\n> quit\n");
    assert_eq!(shell.status(), Some(0));
}

fn firmwares_own_tests_pass(shop: &Workshop, board: Board) {
    let outcome = shop.tine(&format!("test firmware/main.tine --target {}", board.name));
    assert!(
        outcome.text().ends_with("2 passed, 0 failed\n"),
        "{}{}",
        outcome.text(),
        outcome.errors
    );
}

fn kernel_preempts_and_isolates_tasks(shop: &Workshop, board: Board) {
    let mut expected = String::new();
    let mut sums = [0.0; 3];
    for round in 0..2 {
        for (id, sum) in (1..).zip(&mut sums) {
            (1..=100_000).for_each(|term| *sum += f64::from(id) / f64::from(term));
            expected += &format!("task {id}: round {round}, sum {sum:.6}\n");
        }
    }
    expected += "intruder: asking the kernel to read it was refused: true\n";
    expected += "kernel: task 4 was stopped for a fault\nkernel: every task has ended\n";
    shop.run("kernel/main.tine", board).expect(0, &expected);
}
