//! Robust buffer access, on each path that an offset can take to the hardware.

use tepui_runners::dispatch::Dispatch;

use crate::{MACHINES, Machine};

const WORDS: u32 = 16;
const FILL: u8 = 0xa5;

/// Reads and then writes `@data` at `%offset`, and returns what was read, what `@data` holds and what follows it.
fn access(offset: &str, shape: &str, write: &str, pushed: u32, machine: Machine) -> (u32, Vec<u8>, Vec<u8>) {
    let text = format!(
        "shader compute workgroup=(2, 1, 1) push_constants=4 robust
         var @data: storage {{[u32 stride=4] offset=0}} set=0 binding=0
         var @out: storage {{[u32 stride=4] offset=0}} set=0 binding=1
         fn main {{
           %data: b32 = resource 0, set=0 binding=0
           %out: b32 = resource 0, set=0 binding=1
           %id: b32 = system_value value=local_invocation_id largest=1
           %pushed: b32 = load_push_constant 0, align=4
           %divergent: b32 = umax %id, %pushed
           %offset: b32 = {offset}
           %read: {shape} = load_buffer %data, %offset, align=4
           %word: b32 = u2u32 %read
           %value: {shape} = ushr %read, 1
           store_buffer %out, 0, %word, align=4
           {write}
         }}"
    );
    let mut dispatch =
        Dispatch { push_constants: pushed.to_le_bytes().into(), workgroups: [1; 3], ..Dispatch::default() };
    let out = dispatch.add_buffer(0, 1, 0, &[FILL; 4]);
    let data = dispatch.add_buffer(0, 0, 0, &[FILL; 4 * WORDS as usize]);
    dispatch.memory.extend([FILL; 8192]);
    let [_, memory] = machine.run(&text, &dispatch);
    let read = u32::from_le_bytes(memory[out].try_into().unwrap());
    (read, memory[data.clone()].to_vec(), memory[data.end..].to_vec())
}

#[test]
fn accesses_out_of_range_read_zero_and_write_nothing() {
    const STORE: &str = "store_buffer %data, %offset, %value, align=4";
    const ATOMIC: &str = "%old: b32 = atomic_buffer %data, %offset, 1, op=iadd align=4";
    let is_untouched = |bytes: &[u8]| bytes.iter().all(|&byte| byte == FILL);
    for (shape, write) in [("b8", STORE), ("b16", STORE), ("b32", STORE), ("b64", STORE), ("b32", ATOMIC)] {
        for (at, machine) in
            [8, 4 * WORDS, 4096, 5000, 1 << 31, u32::MAX - 7].into_iter().flat_map(|at| MACHINES.map(|it| (at, it)))
        {
            let constant = format!("iadd {at}, 0");
            let ways =
                [(&*constant, 0), ("iadd %pushed, 0", at), ("iadd %pushed, 4", at - 4), ("iadd %divergent, 4", at - 4)];
            for (offset, pushed) in ways {
                let (read, data, beyond) = access(offset, shape, write, pushed, machine);
                let is_inside = at < 4 * WORDS;
                let outcome = (read != 0, !is_untouched(&data), is_untouched(&beyond));
                assert_eq!(outcome, (is_inside, is_inside, true), "{shape} at {at} by `{offset}`");
            }
        }
    }
}
