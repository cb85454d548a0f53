#![no_main]
libfuzzer_sys::fuzz_target!(|bytes| planish_fuzz::jar(bytes));
