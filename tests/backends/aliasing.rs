//! Two bindings that may be the same memory.

use tepui_runners::dispatch::Dispatch;

const WORDS: usize = 4;

/// Copies word by word, so that an overlap makes a later load see an earlier store.
fn copier() -> String {
    let step = |word| {
        let at = 4 * word;
        format!("%{word}: b32 = load_buffer %in, {at}, align=4 read_only\nstore_buffer %out, {at}, %{word}, align=4\n")
    };
    format!(
        "shader compute workgroup=(1, 1, 1)
         var @in: storage {{[u32 stride=4] offset=0}} set=0 binding=0
         var @out: storage {{[u32 stride=4] offset=0}} set=0 binding=1
         fn main {{
           %in: b32 = resource 0, set=0 binding=0
           %out: b32 = resource 0, set=0 binding=1
           {}
         }}",
        (0..WORDS).map(step).collect::<String>()
    )
}

#[test]
fn loads_see_stores_through_another_binding_at_every_overlap() {
    for first_written in 0..=2 * WORDS {
        let mut words: Vec<u32> = (100..).take(3 * WORDS).collect();
        let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
        dispatch.add_buffer(0, 0, 0, &[]);
        dispatch.add_buffer(0, 1, 0, &[]);
        dispatch.memory = bytes(&words);
        for (buffer, first) in dispatch.buffers.iter_mut().zip([WORDS, first_written]) {
            buffer.range = 4 * first..4 * (first + WORDS);
        }
        (0..WORDS).for_each(|word| words[first_written + word] = words[WORDS + word]);

        let outcome = crate::run(&copier(), &dispatch, 32).unwrap();
        assert_eq!(outcome.actual, bytes(&words), "with the output at word {first_written}");
        let listing = tepui_rdna::isa::listing(&outcome.kernel);
        assert!(listing.contains("s_buffer_load_b128"), "the loads of disjoint buffers are joined:\n{listing}");
    }
}
