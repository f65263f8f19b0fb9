#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| patcher::fuzz::pack(data));
