//! Each kind of atomic on buffers. Metal lacks some.

use crate::data::{bytes, seeded, zeros};
use crate::host::{Host, Route};

#[test]
fn atomics_in_buffers() {
    let host = Host::load("tests/gpu/kernels/atomics.tine");
    let x: Vec<i64> = seeded().take(100).map(|it| it as i64).collect();
    let arguments =
        [bytes(x.clone()), zeros::<i64>(3), zeros::<u32>(1), zeros::<i32>(1), zeros::<u64>(1)];
    let out = host.launch_with("extremes", &arguments, Route::Fastest).unwrap();
    let least = [0, 1, 2].map(|first| *x[first..].iter().step_by(3).min().unwrap());
    assert_eq!(out[1], bytes(least));
    assert_eq!(out[2], bytes(x.iter().map(|&it| it as u32).max()));
    assert_eq!(out[3], bytes(x.iter().map(|&it| it as i32).reduce(i32::wrapping_add)));
    assert_eq!(out[4], bytes(x.iter().map(|it| 1u64 << (it & 63)).reduce(|a, b| a | b)));
}
