//! Makes a program's Linux calls from this process.

pub enum Answer {
    /// As the kernel gives it: a negative error number on failure.
    Returned(u64),
    Exited(i32),
}

/// `process` is the one that the program began in. A child that it has forked really exits.
pub fn call(number: u64, mut args: [u64; 6], process: u32) -> Answer {
    let number = number as libc::c_long;
    if matches!(number, libc::SYS_exit | libc::SYS_exit_group) && std::process::id() == process {
        return Answer::Exited(args[0] as i32 & 0xff);
    }
    if number == libc::SYS_clone {
        // A child that shared this memory would share the interpreter's own state.
        args[0] &= !(libc::CLONE_VM as u64);
    }
    let [a, b, c, d, e, f] = args;
    // SAFETY: the program's addresses are this process's, and its `unsafe` code answers for the
    // call as it does when compiled.
    let result = unsafe { libc::syscall(number, a, b, c, d, e, f) };
    Answer::Returned(match result {
        -1 => -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap_or(0)) as u64,
        _ => result as u64,
    })
}
