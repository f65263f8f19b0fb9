//! The program's allocator. A program that calls the library keeps its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// The system's, except that running out of memory is explained instead of aborting.
pub struct Allocator;

/// To the fork, ending here is a kill, which the next command recovers from.
fn granted(memory: *mut u8) -> *mut u8 {
    const MESSAGE: &str = "error[io]: out of memory; no edit is lost
 = note: a text file takes about ten times its size while it is patched, and twenty while it is merged
 = help: allow more memory, set RAYON_NUM_THREADS=1, or list large generated text under `ignore`
";
    if memory.is_null() {
        let _ = std::io::stderr().write_all(MESSAGE.as_bytes());
        std::process::exit(2);
    }
    memory
}

// SAFETY: each method hands its arguments to `System`, whose contract is the same, and returns what that gives.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, new_size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
